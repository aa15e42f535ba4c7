"""Typestate builders for MLIR operations. The builders are in `opbuild.dialects`, a module for each dialect."""

from __future__ import annotations

import importlib as _importlib
import typing as _typing

from typing_extensions import TypeVar as _TypeVar

from opbuild._errors import BuildError, DuplicateFieldError, MissingFieldError, VerificationError, VersionError
from opbuild._shapes.sizes import DYNAMIC

__version__ = "0.2.0"

# The markers are defined here because type checkers print their full names.
_Kind_co = _TypeVar("_Kind_co", covariant=True, default=_typing.Any)
_Element = _TypeVar("_Element", default=_typing.Any)
_Shape = _TypeVar("_Shape", default=_typing.Any)
_Name_co = _TypeVar("_Name_co", covariant=True, default=_typing.Any)


class Set(_typing.Generic[_Kind_co, _Element, _Shape]):
    """The state of a field that has been set. The parameters carry a value's kind, element and shape to `build()`."""


class Unset(_typing.Generic[_Name_co]):
    """The state of a required field that is still missing. The parameter is the field's name, for error messages."""


class Preset(Set[_typing.Any], Unset[None]):
    """The state of a field that `to_builder()` copied from an op: complete as it is, and open to one replacement."""


# The rest needs the bindings, which `opbuild doctor` and `opbuild generate` must do without.
_HOMES = {
    "_attr_type": "AttrType",
    "_api.builder": "Builder",
    "_files.emitting": "emit",
    "_api.function": "Function function",
    "_api.module": "module",
    "_api.queries": "Effect blocks captured dominates effects is_pure is_terminator lookup operands parent remark "
    "symbol_users users warning",
    "_api.reading": "constant_array constant_value producer view walk",
    "_api.blocks": "add_block",
    "_api.untyped": "UntypedBuilder UntypedOperation",
    "_ops.values": "FloatValue IndexValue IntegerValue MemRefValue Operand OperatorResult Region Size TensorValue "
    "VectorValue Yield",
    "_api.narrowing": "narrow",
    "_api.checking": "checked",
    "_static.annotations": "BF16 F16 F32 F64 I1 I8 I16 I32 I64 Index MemRef Product Sum Tensor Vector",
    "_api.view": "View",
}
_MODULES = ("analysis", "arrays", "attributes", "define", "dialects", "interfaces", "jit", "lift", "rewrite", "types")

if _typing.TYPE_CHECKING:
    from opbuild import attributes, types
    from opbuild._api.blocks import add_block
    from opbuild._api.builder import Builder
    from opbuild._api.checking import checked
    from opbuild._api.function import Function, function
    from opbuild._api.module import module
    from opbuild._api.narrowing import narrow
    from opbuild._api.queries import (
        Effect,
        blocks,
        captured,
        dominates,
        effects,
        is_pure,
        is_terminator,
        lookup,
        operands,
        parent,
        remark,
        symbol_users,
        users,
        warning,
    )
    from opbuild._api.reading import constant_array, constant_value, producer, view, walk
    from opbuild._api.untyped import UntypedBuilder, UntypedOperation
    from opbuild._api.view import View
    from opbuild._attr_type import AttrType
    from opbuild._files.emitting import emit
    from opbuild._host.bindings import ir
    from opbuild._ops.values import (
        FloatValue,
        IndexValue,
        IntegerValue,
        MemRefValue,
        Operand,
        OperatorResult,
        Region,
        Size,
        TensorValue,
        VectorValue,
        Yield,
    )
    from opbuild._static.annotations import (
        BF16,
        F16,
        F32,
        F64,
        I1,
        I8,
        I16,
        I32,
        I64,
        Index,
        MemRef,
        Product,
        Sum,
        Tensor,
        Vector,
    )
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _importlib.import_module(f"opbuild.{name}")
        if name == "ir":
            host = _importlib.import_module("opbuild._host.bindings")
            host.replace_casters()
            return globals().setdefault(name, host.submodule("ir"))
        for home, names in _HOMES.items():
            if name in names.split():
                found = globals()[name] = getattr(_importlib.import_module(f"opbuild.{home}"), name)
                return found
        raise AttributeError(f"module 'opbuild' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


__all__ = [
    "BF16",
    "DYNAMIC",
    "F16",
    "F32",
    "F64",
    "I1",
    "I8",
    "I16",
    "I32",
    "I64",
    "AttrType",
    "BuildError",
    "Builder",
    "DuplicateFieldError",
    "Effect",
    "FloatValue",
    "Function",
    "Index",
    "IndexValue",
    "IntegerValue",
    "MemRef",
    "MemRefValue",
    "MissingFieldError",
    "Operand",
    "OperatorResult",
    "Preset",
    "Product",
    "Region",
    "Set",
    "Size",
    "Sum",
    "Tensor",
    "TensorValue",
    "Unset",
    "UntypedBuilder",
    "UntypedOperation",
    "Vector",
    "VectorValue",
    "VerificationError",
    "VersionError",
    "View",
    "Yield",
    "add_block",
    "attributes",
    "blocks",
    "captured",
    "checked",
    "constant_array",
    "constant_value",
    "dominates",
    "effects",
    "emit",
    "function",
    "ir",
    "is_pure",
    "is_terminator",
    "lookup",
    "module",
    "narrow",
    "operands",
    "parent",
    "producer",
    "remark",
    "symbol_users",
    "types",
    "users",
    "view",
    "walk",
    "warning",
]
