"""Tests a type against an ODS constraint, without running MLIR's verifier.

A predicate is a term. Generated packages store terms, so a term, once released, keeps its meaning.

    term                   holds for
    ("any",)               every type
    ("unknown",)           no one can tell: the constraint is C++ that the generator doesn't read
    ("and", term, ...)     a type that satisfies all the terms
    ("or", term, ...)      a type that satisfies one of the terms
    ("not", term)          a type that doesn't satisfy the term
    ("is", class, ...)     a type of one of the classes listed below
    ("type", text, ...)    a type that MLIR prints as one of the texts: "i32", "!async.token"
    ("dialect", name, ...) a type of one of the dialects ("llvm"), or with one of the mnemonics ("llvm.ptr")
    ("named", name)        a type with that mnemonic ("toy.list"), where the dialect's own printer may use another
    ("element", term)      a shaped or complex type whose element type satisfies the term
    ("ranked",)            a shaped type that has a rank
    ("static",)            a shaped type whose sizes are all known
    ("scalable",)          a vector with a scalable dimension
    ("rank", n, ...)       a ranked type with one of the ranks
    ("min_rank", n)        a ranked type with at least that rank
    ("size", n, ...)       a statically shaped type with one of the numbers of elements

The classes are tensor, memref (both ranked or not), vector, shaped, index, integer, signless, signed, unsigned, float,
complex, tuple, function, dialect (any type that isn't builtin) and value_semantics (the trait: tensors, vectors and
perhaps a dialect's type).

Logic has three values. A question that doesn't apply, such as the rank of `i32`, has the answer "unknown"; so has a
term or class from a later release.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import cache
from typing import TypeAlias, cast

from opbuild._host.bindings import ir, spelling

Predicate: TypeAlias = "tuple[str | int | Predicate | None, ...]"

_CASTS: dict[str, tuple[Callable[[ir.Type], object], ...]] = {
    "tensor": (ir.RankedTensorType, ir.UnrankedTensorType),
    "memref": (ir.MemRefType, ir.UnrankedMemRefType),
    "vector": (ir.VectorType,),
    "shaped": (ir.ShapedType,),
    "index": (ir.IndexType,),
    "integer": (ir.IntegerType,),
    "float": (ir.FloatType,),
    "complex": (ir.ComplexType,),
    "tuple": (ir.TupleType,),
    "function": (ir.FunctionType,),
}
_RANKED = (ir.RankedTensorType, ir.MemRefType, ir.VectorType)
# Python classes that each stand for one C++ class.
_EXACT = frozenset((*_RANKED, ir.IntegerType, ir.IndexType, ir.F16Type, ir.BF16Type, ir.F32Type, ir.F64Type))
_SIGNEDNESS = ("signless", "signed", "unsigned")

# A failed cast raises, which is slow, and all types of one C++ class have the same answers.
_classes_by_id: dict[object, dict[object, bool | None]] = {}


def holds(predicate: Predicate, type: ir.Type) -> bool | None:
    """Whether the type satisfies the predicate, or None if that is unknown. False means that MLIR would reject it."""
    head, arguments = predicate[0], predicate[1:]
    if head in ("and", "or", "is"):
        decisive = head != "and"
        result: bool | None = not decisive
        for part in arguments:
            answer = holds(part, type) if isinstance(part, tuple) else _is(part, type)
            if answer is decisive:
                return decisive
            if answer is None:
                result = None
        return result
    if head == "any":
        return True
    if head == "type":
        return spelling(type) in arguments
    if head == "not" and isinstance(arguments[0], tuple):
        inner = holds(arguments[0], type)
        return None if inner is None else not inner
    classes = _classes(type)
    if head in ("dialect", "named"):
        # MLIR prints `!dialect<mnemonic ...>` when the rest is not a simple `<...>`.
        match = re.match(r"!([^.<]+)[.<]([\w.$]*)", str(type)) if classes["dialect"] else None
        if match is None or match[1] in arguments or f"{match[1]}.{match[2]}" in arguments:
            return match is not None
        # Only a registered dialect has a printer, and then it has a verifier too.
        return None if head == "named" and not classes["opaque"] else False
    if head == "element" and isinstance(arguments[0], tuple):
        if classes["complex"]:
            return holds(arguments[0], ir.ComplexType(type).element_type)
        return holds(arguments[0], _as_shaped(type).element_type) if classes["shaped"] else None
    if head == "scalable":
        return ir.VectorType(type).scalable if classes["vector"] else None
    return _has_shape(head, arguments, _as_shaped(type)) if classes["shaped"] else None


def decided_by_class(predicate: Predicate, given: ir.Type) -> bool:
    """Whether all types of this one's Python class get the same answer from `holds`."""
    if isinstance(given, ir.IndexType | ir.FloatType):
        # Each of these classes has one instance, but for the base, which stands in for floats that have no class.
        return type(given) is not ir.FloatType
    return predicate == ("any",) or (isinstance(given, _RANKED) and _has_only(predicate, ("any", "is", "ranked")))


def outline(given: ir.Type) -> object:
    """All that most predicates ask of a type, in a form that belongs to no Context. None if there is no such form."""
    if type(given) in _RANKED:
        shaped = cast("ir.ShapedType", given)
        return type(given), shaped.rank, spelling(shaped.element_type)
    if type(given) is ir.IntegerType:
        return spelling(given)
    classes = _classes(given)
    is_own = classes["dialect"] and not classes["shaped"] and not classes["opaque"]
    return given.typeid if is_own else None


def decided_by_outline(predicate: Predicate) -> bool:
    heads = ("any", "is", "ranked", "rank", "min_rank", "element", "dialect", "named", "unknown", "type")
    return _has_only(predicate, heads)


@cache
def _has_only(predicate: Predicate, heads: tuple[str, ...]) -> bool:
    if predicate[0] in ("and", "or", "not"):
        return all(_has_only(part, heads) for part in predicate[1:] if isinstance(part, tuple))
    if predicate[0] == "element":
        # An element may be a vector, whose sizes its spelling has.
        return "element" in heads
    return predicate[0] in heads and not (predicate[0] == "type" and re.search("[<!]", str(predicate)))


def _as_shaped(type: ir.Type) -> ir.ShapedType:
    return type if isinstance(type, ir.ShapedType) else ir.ShapedType(type)


def _has_shape(head: object, arguments: Predicate, type: ir.ShapedType) -> bool | None:
    if head == "ranked":
        return type.has_rank
    if head == "static":
        return type.has_static_shape
    if head == "rank" and type.has_rank:
        return type.rank in arguments
    if head == "min_rank" and type.has_rank and isinstance(arguments[0], int):
        return type.rank >= arguments[0]
    if head == "size" and type.has_static_shape:
        return math.prod(type.shape) in arguments
    return None


def _is(name: object, type: ir.Type) -> bool | None:
    classes = _classes(type)
    if name in _SIGNEDNESS:
        return bool(classes["integer"] and getattr(ir.IntegerType(type), f"is_{name}"))
    return classes.get(name)


def _classes(type: ir.Type) -> dict[object, bool | None]:
    classes = _classes_by_id.get(key := type.__class__ if type.__class__ in _EXACT else type.typeid)
    if classes is None:
        classes = dict[object, bool | None]()
        classes.update({name: any(_casts(each, type) for each in casts) for name, casts in _CASTS.items()})
        classes["opaque"] = _casts(ir.OpaqueType, type)
        classes["dialect"] = str(type).startswith("!")
        classes["value_semantics"] = None if classes["dialect"] else classes["tensor"] or classes["vector"]
        _classes_by_id[key] = classes
    return classes


def _casts(kind: Callable[[ir.Type], object], type: ir.Type) -> bool:
    try:
        kind(type)
    except ValueError:
        return False
    return True
