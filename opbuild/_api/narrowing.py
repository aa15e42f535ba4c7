"""`opbuild.narrow`: a value with the static type of an annotation."""

from __future__ import annotations

from typing import TypeVar, cast

from opbuild._errors import Mismatch, blame, expects, shorten
from opbuild._host.bindings import ir
from opbuild._ops.results import hand_out
from opbuild._ops.values import Operand, as_value
from opbuild._shapes.algebra import is_static, same
from opbuild._shapes.binding import Binding, Dimension
from opbuild._static import named_sizes
from opbuild._static.annotations import is_annotation, pattern_of

_Narrowed = TypeVar("_Narrowed", bound=ir.Value)


def narrow(value: Operand, annotation: type[_Narrowed]) -> _Narrowed:
    """The same value, with the static type of an annotation such as `Tensor[F32, Batch]`, which it must have.

    A name may stand for a static size.
    """
    with blame("narrow: annotation"):
        if not is_annotation(annotation):
            raise expects("an annotation such as F32 or Tensor[F32, Any]", annotation)
        pattern = pattern_of(annotation)
    with blame("narrow: value"):
        narrowed = as_value(value)
        shape = named_sizes.shape_of(narrowed)
        names = pattern.of_rank(len(shape))
        # Within one value, a name is static wherever it stands, or nowhere.
        dynamic = [name for name, size in zip(names, shape, strict=False) if not is_static(size)]
        if not pattern.matches(narrowed.type, lambda name, _: not any(same(name, each) for each in dynamic)):
            raise Mismatch(f"expects {pattern}, got {shorten(narrowed.type)}")
    with blame("narrow:"):
        pairs = enumerate(zip(names, shape, strict=False))
        Binding(Dimension("value", axis, name, size) for axis, (name, size) in pairs if is_static(size))
    named_sizes.rename(shape, names)
    return cast("_Narrowed", hand_out(narrowed, value))
