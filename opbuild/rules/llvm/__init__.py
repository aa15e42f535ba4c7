"""The rules of the llvm dialect."""

from __future__ import annotations

from typing import Any

from opbuild._codecs.text import named_type
from opbuild._dialect_types.classes import view_of
from opbuild._errors import shorten
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.draft import Draft
from opbuild.rules.llvm.functions import getelementptr as getelementptr


def _parameters(type: ir.Type, name: str) -> Any:
    """The view of a type, if it is of the named kind, such as "struct"."""
    return view_of(type) if str(type).startswith(f"!llvm.{name}<") else None


@rules.block_arguments("llvm.func")
def _inputs(draft: Draft, region: str) -> list[ir.Type]:
    signature = _parameters(type := draft.value("function_type"), "func")
    if signature is None:
        raise draft.refuse("function_type", f"expects an `llvm.func_type(result, inputs)`, got {shorten(type)}")
    return list(signature.params)


@rules.result_types("llvm.alloca", "llvm.mlir.addressof")
def _a_pointer(draft: Draft) -> list[ir.Type]:
    return [named_type("!llvm.ptr")]


@rules.result_types("llvm.getelementptr")
def _like_the_base(draft: Draft) -> list[ir.Type]:
    """A vector of indices gives a vector of pointers."""
    base = draft.type("base")
    lanes = next((each for each in draft.types("dynamic_indices") if isinstance(each, ir.VectorType)), None)
    if lanes is None or not str(base).startswith("!llvm.ptr"):
        return [base]
    return [named_type(f"{str(lanes).removesuffix(f'{lanes.element_type}>')}{base}>")]


@rules.result_types("llvm.extractvalue")
def _the_member(draft: Draft) -> list[ir.Type]:
    type = draft.type("container")
    for index in draft.value("position"):
        if array := _parameters(type, "array"):
            count, members = array.num_elements, None
        elif struct := _parameters(type, "struct"):
            count, members = len(struct.body), struct.body
        else:
            raise draft.refuse("position", f"goes into {shorten(type)}, which is neither a struct nor an array")
        if not 0 <= index < count:
            raise draft.refuse("position", f"expects an index below {count} for {shorten(type)}, got {index}")
        type = array.element_type if members is None else members[index]
    return [type]
