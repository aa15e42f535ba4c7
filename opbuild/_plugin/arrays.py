"""The result shapes of `opbuild.arrays`. Most bad arguments leave the result open, and are reported at run time."""

from __future__ import annotations

from dataclasses import replace
from itertools import zip_longest
from math import prod

from opbuild._errors import BuildError
from opbuild._plugin.calls import Call
from opbuild._plugin.ops import rule, shaped
from opbuild._plugin.values import Seen, Unseen
from opbuild._shapes.sizes import DYNAMIC, OPEN, Shape, clash, conflict, show


def _axes(call: Call, name: str, rank: int | None = None, added: int = 0) -> list[int]:
    """One axis or a list of them, of this rank or else of `added` more dimensions than they are."""
    try:
        axes = [call.integer(call.argument(name))]
    except Unseen:
        axes = call.integers(call.argument(name))
    rank = len(axes) + added if rank is None else rank
    if not all(-rank <= axis < rank for axis in axes) or len({axis % rank for axis in axes}) != len(axes):
        raise Unseen
    return [axis % rank for axis in axes]


def _sizes(call: Call, least: int = 0) -> Shape:
    shape = call.sizes("sizes")
    if any(DYNAMIC < size < least for size in shape):
        raise Unseen
    return shape


def _parts(shape: Shape) -> tuple[int, Shape]:
    """The product of the static sizes, and the other sizes."""
    return prod(size for size in shape if size != DYNAMIC), [size for size in shape if size == DYNAMIC]


@rule("arrays.full")
def _full(call: Call) -> list[Seen]:
    return [Seen(None, call.annotation("element_type"), _sizes(call))]


@rule("arrays.broadcast_to")
def _broadcast_to(call: Call) -> list[Seen]:
    return [replace(shaped(call, "x"), sizes=_sizes(call))]


@rule("arrays.reshape")
def _reshaped(call: Call) -> list[Seen]:
    x, shape = shaped(call, "x"), _sizes(call, least=-1)
    rest = [axis for axis, size in enumerate(shape) if size is not OPEN and size == -1]
    have, unknown = (1, [OPEN]) if x.sizes is None else _parts(x.sizes)
    want, others = _parts([size for axis, size in enumerate(shape) if axis not in rest])
    if len(rest) > 1 or (rest and not want):
        raise Unseen
    if not unknown and not others and (have % want if rest else have != want):
        raise BuildError(f"{call.op}: can't give {x} the sizes {show(shape)}: the numbers of elements differ")
    for axis in rest:
        whole = unknown[0] if len(unknown) == 1 and have == want else OPEN
        shape[axis] = OPEN if others else whole if unknown else have // want
    return [replace(x, sizes=shape)]


@rule("arrays.expand_dims")
def _expanded(call: Call) -> list[Seen]:
    x = shaped(call, "x")
    axes, kept = _axes(call, "axis", added=len(x.shape)), iter(x.shape)
    return [replace(x, sizes=[1 if axis in axes else next(kept) for axis in range(len(x.shape) + len(axes))])]


@rule("arrays.squeeze")
def _squeezed(call: Call) -> list[Seen]:
    x = shaped(call, "x")
    axes = _axes(call, "axis", len(x.shape))
    return [replace(x, sizes=[size for axis, size in enumerate(x.shape) if axis not in axes])]


@rule("arrays.permute_dims")
def _permuted(call: Call) -> list[Seen]:
    x = shaped(call, "x")
    axes = range(len(x.shape))[::-1] if call.lacks("axes") else _axes(call, "axes", len(x.shape))
    if len(axes) != len(x.shape):
        raise Unseen
    return [replace(x, sizes=[x.shape[axis] for axis in axes])]


@rule("arrays.reduce")
def _reduced(call: Call) -> list[Seen]:
    shape = shaped(call, "x").shape
    axes = range(len(shape)) if call.lacks("axis") else _axes(call, "axis", len(shape))
    keeps = not call.lacks("keepdims") and call.flag("keepdims")
    return [Seen(sizes=[1 if axis in axes else size for axis, size in enumerate(shape) if keeps or axis not in axes])]


@rule("arrays.matmul")
def _multiplied(call: Call) -> list[Seen]:
    a, b = shaped(call, "a"), shaped(call, "b")
    if not a.shape or not b.shape:
        raise Unseen
    if conflict(*(inner := (a.shape[-1], b.shape[-min(len(b.shape), 2)]))):
        sizes = " and ".join(map(str, sorted(inner)))
        raise BuildError(f"{call.op}: can't multiply {a} by {b}: the inner sizes {sizes} differ")
    batch = [_common(*pair) for pair in zip_longest(a.shape[-3::-1], b.shape[-3::-1], fillvalue=1)]
    return [Seen(sizes=[*reversed(batch), *a.shape[-2:-1], *b.shape[1:][-1:]])]


def _common(one: int, other: int) -> int:
    """The size that two broadcast to: a static one other than 1, or else a dynamic one."""
    counting = [size for size in (one, other) if size is OPEN or size != 1] or [1]
    if static := [size for size in counting if size != DYNAMIC]:
        return OPEN if conflict(static[0], static[-1]) else static[0]
    return OPEN if clash(one, other) or any(size is OPEN for size in counting) else counting[0]
