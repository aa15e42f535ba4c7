"""`opbuild.narrow`: a value with the static type of an annotation."""

from __future__ import annotations

from typing import TypeVar, cast

from opbuild._errors import Mismatch, blame, expects, shorten
from opbuild._host.bindings import ir
from opbuild._ops.values import Operand, as_value
from opbuild._static import named_sizes
from opbuild._static.annotations import is_annotation, pattern_of

_Narrowed = TypeVar("_Narrowed", bound=ir.Value)


def narrow(value: Operand, annotation: type[_Narrowed]) -> _Narrowed:
    """The same value, with the static type of an annotation such as `Tensor[F32, Batch]`, which it must have."""
    with blame("narrow: annotation"):
        if not is_annotation(annotation):
            raise expects("an annotation such as F32 or Tensor[F32, Any]", annotation)
        pattern = pattern_of(annotation)
    with blame("narrow: value"):
        narrowed = as_value(value)
        if not pattern.matches(narrowed.type):
            raise Mismatch(f"expects {pattern}, got {shorten(narrowed.type)}")
    named_sizes.forget(narrowed)
    return cast("_Narrowed", narrowed)
