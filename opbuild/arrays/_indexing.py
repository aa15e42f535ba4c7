"""NumPy's basic indexing, of tensors, memrefs and vectors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from types import EllipsisType
from typing import TypeAlias

from opbuild import attributes, types
from opbuild._codecs.base import as_list, plain
from opbuild._errors import Mismatch
from opbuild._host.bindings import ir
from opbuild._ops.values import VALUES, wrong
from opbuild._shapes import indexing
from opbuild._shapes.algebra import add, multiply
from opbuild._shapes.indexing import Entry, Range
from opbuild.arrays import _counting
from opbuild.arrays._arguments import Extent, value_of
from opbuild.arrays._arithmetic import is_number, scalar
from opbuild.arrays._counting import choose, maximum, minimum, minus, plus
from opbuild.arrays._extents import Array, empty, extent, extents, static, traced
from opbuild.arrays._loops import aligned, generic, generics
from opbuild.arrays._reshaping import spread, with_ones
from opbuild.dialects import bufferization, linalg, memref, tensor, vector

_Key: TypeAlias = "list[Entry[Extent] | EllipsisType]"

_INDEX = "an integer or an index value"
_FAR = 2**62  # No axis is longer, so a bound beyond it means the same.


@dataclass(frozen=True)
class Span:
    """The elements that a key takes from one dimension. An index has no count."""

    start: Extent
    count: Extent | None
    step: Extent

    @classmethod
    def of(cls, size: int, given: Range[Extent]) -> Span:
        """A slice, whose bounds are held within the axis."""
        length, step = extent(size), 1 if given.step is None else given.step
        if given.start is None and given.stop is None and isinstance(step, int) and abs(step) == 1:
            return cls._tidy(length, 0 if step > 0 else minus(length, 1), length, step)
        is_reversed = _counting.is_negative(step)
        low = choose(is_reversed, lambda: -1, lambda: 0)
        high = plus(length, low)

        def held(bound: Extent | None, forwards: Extent, backwards: Extent) -> Extent:
            if bound is None:
                return choose(is_reversed, lambda: backwards, lambda: forwards)
            is_from_end = _counting.is_negative(bound)
            return choose(is_from_end, lambda: maximum(plus(length, bound), low), lambda: minimum(bound, high))

        start, stop = held(given.start, low, high), held(given.stop, high, low)
        span = maximum(choose(is_reversed, lambda: minus(start, stop), lambda: minus(stop, start)), 0)
        stride = choose(is_reversed, lambda: minus(0, step), lambda: step)
        return cls._tidy(length, start, _counting.over(plus(span, minus(stride, 1)), stride), step)

    @classmethod
    def _tidy(cls, length: Extent, start: Extent, count: Extent, step: Extent) -> Span:
        """MLIR refuses a static start outside the axis, even if nothing is taken."""
        if isinstance(start, int) and isinstance(length, int) and not 0 <= start < length:
            return cls(0, 0, 1)
        return cls(start if count else 0, count, 1) if isinstance(count, int) and count < 2 else cls(start, count, step)


def index_of(thing: object, parameter: str, expected: str = _INDEX) -> Extent:
    if type(number := plain(thing)) is int:
        return max(-_FAR, min(number, _FAR))
    if isinstance(thing, VALUES) and isinstance((value := value_of(thing, parameter, expected)).type, ir.IndexType):
        return value
    advice = ""
    if as_list(thing) is not None or isinstance(getattr(thing, "type", None), ir.ShapedType):
        advice = ": look several indices up with arrays.take"
    elif isinstance(thing, ir.Value) and isinstance(thing.type, ir.IntegerType):
        advice = ": convert it with arith.index_cast"
    raise Mismatch(f"{parameter} {wrong(expected, thing)}{advice}")


def _key_of(given: object) -> _Key:
    def entry(thing: object) -> Entry[Extent] | EllipsisType:
        if thing is None or isinstance(thing, EllipsisType):
            return thing
        if not isinstance(thing, slice):
            return index_of(thing, "an index", "an integer, an index value, a slice, None or `...`")
        parts = (thing.start, thing.stop, thing.step)
        return Range(*(None if each is None else index_of(each, "a slice") for each in parts))

    return list(map(entry, given if isinstance(given, tuple) else [given]))


def _checked(x: object, given: object) -> tuple[Array, _Key]:
    value = value_of(x, "the value", "a value")
    if not isinstance(value.type, ir.RankedTensorType | ir.MemRefType | ir.VectorType):
        raise wrong("a tensor or a memref of known rank, or a vector", value)
    source, key = Array(value), _key_of(given)

    def sized(entry: Entry[Extent] | EllipsisType) -> Entry[int] | EllipsisType:
        if isinstance(entry, Range):
            return Range(*(None if each is None else static([each])[0] for each in entry))
        return entry if entry is None or isinstance(entry, EllipsisType) else static([entry])[0]

    indexing.indexed(source, list(map(sized, key)))
    return source, key


def spans_of(x: Array, entries: Sequence[Entry[Extent]]) -> list[Span]:
    taken = [entry for entry in entries if entry is not None]
    return [
        Span.of(size, entry)
        if isinstance(entry, Range)
        else Span(_counting.wrapped(entry, partial(extent, size)), None, 1)
        for size, entry in zip(x.shape, taken, strict=True)
    ]


def get(x: object, given: object) -> ir.Value:
    source, key = _checked(x, given)
    entries: list[Entry[Extent]] = indexing.spelt_out(source, key)
    kept = [entry for entry in entries if entry is None or isinstance(entry, Range)]
    ones = [axis for axis, entry in enumerate(kept) if entry is None]
    spans, is_element = spans_of(source, entries), indexing.is_element(source, key)
    if isinstance(source.value.type, ir.VectorType):
        return _lanes(source, spans, ones, is_element)
    if not is_element:
        return with_ones(sliced(source, spans), ones)
    starts = [span.start for span in spans]
    if isinstance(source.value.type, ir.MemRefType):
        return memref.load(source.value, starts)
    return tensor.extract(source.value, starts)


def sliced(x: Array, spans: Sequence[Span]) -> ir.Value:
    """A part of a tensor, or a view of a memref, without the dimensions that have an index."""
    starts, steps = [span.start for span in spans], [span.step for span in spans]
    counts = [1 if span.count is None else span.count for span in spans]
    kept = [span.count for span in spans if span.count is not None]
    is_plain = all(isinstance(step, int) and step > 0 for step in steps)
    if is_plain and starts == [0] * len(kept) and steps == [1] * len(kept) and kept == extents(x.shape):
        return x.value
    type = x.value.type
    # MLIR slices nothing that has a static size of 0, and every part of that is empty too.
    if 0 in x.shape:
        return (memref.alloca if isinstance(type, ir.MemRefType) else tensor.empty)(kept, x.element_type)
    if isinstance(type, ir.MemRefType):
        return memref.subview(x.value, starts, counts, steps, _viewed(type, spans, static(kept)))
    if is_plain:
        return tensor.extract_slice(x.value, starts, counts, steps, types.tensor(static(kept), x.element_type))

    # Upstream's passes take a tensor's strides to be positive.
    def element(_: ir.Value) -> ir.Value:
        loops = map(linalg.index, itertools.count())
        moves = (0 if span.count is None else _counting.times(next(loops), span.step) for span in spans)
        return tensor.extract(x.value, list(map(plus, starts, moves)))

    return generic(len(kept), [], (empty(list(map(traced, kept)), x.element_type), range(len(kept))), element)


def _viewed(type: ir.MemRefType, spans: Sequence[Span], shape: list[int]) -> ir.Type:
    try:
        strides, offset = type.get_strides_and_offset()
    except RuntimeError:
        raise wrong("a memref with a strided layout", type) from None
    starts, steps = static([span.start for span in spans]), static([span.step for span in spans])
    skipped = [multiply(start, stride) for start, stride in zip(starts, strides, strict=True) if start and stride]
    moves = [stride and multiply(step, stride) for step, stride in zip(steps, strides, strict=True)]
    kept = [move for move, span in zip(moves, spans, strict=True) if span.count is not None]
    return types.memref(shape, type.element_type, attributes.strided(kept, add(offset, *skipped)), type.memory_space)


def _lanes(x: Array, spans: list[Span], ones: list[int], is_element: bool) -> ir.Value:
    """Indices come off the front of a vector, and what is left is sliced."""
    indexed = [axis for axis, span in enumerate(spans) if span.count is None]
    order = [*indexed, *(axis for axis in range(len(spans)) if axis not in indexed)]
    picked = [_lanes_of(x, span) for span in spans if span.count is not None]
    part = x.value if order == sorted(order) else vector.transpose(x.value, order)
    if indexed or is_element:
        part = vector.extract(part, [spans[axis].start for axis in indexed])
    if is_element:
        return part
    shape = list(map(len, picked))
    for axis in ones:
        shape.insert(axis, 1)
    result, sizes = types.vector(shape, x.element_type), Array(part).shape
    if not picked:
        return vector.broadcast(part, result) if part.type != result else part
    is_whole = picked == list(map(range, sizes))
    if is_whole and not ones:
        return part
    if ir.VectorType(part.type).scalable:
        raise Mismatch(f"can't slice {x}, whose sizes are scalable")
    if any(each.step != 1 for each in picked):
        return vector.from_elements([vector.extract(part, at) for at in itertools.product(*picked)], result)
    if not is_whole:
        part = vector.extract_strided_slice(
            part, [each.start for each in picked], list(map(len, picked)), [1] * len(picked)
        )
    return part if part.type == result else vector.shape_cast(part, result)


def _lanes_of(x: Array, span: Span) -> range:
    start, count, step = span.start, span.count, span.step
    if not (isinstance(start, int) and isinstance(count, int) and isinstance(step, int) and count):
        raise Mismatch(f"expects slices of {x} to have integer bounds and to take at least one element")
    return range(start, start + count * step, step)


def put(x: object, given: object, thing: object) -> None:
    target, key = _checked(x, given)
    indexing.check_assignable(target, str(target.value.type).partition("<")[0])
    element = target.element_type
    value = (
        scalar(thing, element, "the value") if is_number(thing) else value_of(thing, "the value", "a number or a value")
    )
    is_array = isinstance(value.type, ir.RankedTensorType | ir.MemRefType) and value.type != element
    if indexing.is_element(target, key) and not is_array:
        memref.store(value, target.value, [span.start for span in spans_of(target, indexing.spelt_out(target, key))])
        return
    if (Array(value).element_type if is_array else value.type) != element:
        raise Mismatch(f"the value {wrong(f'a number, or a scalar, a tensor or a memref of {element}', value)}")
    view = Array(get(x, _as_view(given, key)))
    if not is_array:
        generics(len(view.shape), [], [(view.value, range(len(view.shape)))], lambda _: value)
        return
    indexing.check_assigned(view.shape, source := Array(value))
    if (extra := len(source.shape) - len(view.shape)) > 0:
        source = Array(get(value, (*[0] * extra, ...)))
    if isinstance(source.value.type, ir.RankedTensorType):
        bufferization.materialize_in_destination(spread(source, view.shape), view.value, writable=True)
        return
    # The two may overlap, and all that is read must be read before it is written over.
    copy = memref.alloc(extents(source.shape), element)
    _copy(source.value, Array(copy))
    _copy(copy, view)
    memref.dealloc(copy)


def _as_view(given: object, key: _Key) -> object:
    """The key, such that it gives a memref even if it has only indices."""
    return given if any(entry is ... for entry in key) else (*(given if isinstance(given, tuple) else [given]), ...)


def _copy(source: ir.Value, target: Array) -> None:
    loops = range(len(target.shape))
    generics(len(loops), [aligned(source, target.shape)], [(target.value, loops)], lambda each, _: each)
