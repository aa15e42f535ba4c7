"""Attributes that no plain Python value can say. Each function needs an active Context, and raises `BuildError`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from opbuild._codecs import affine, base, formats
from opbuild._codecs import codec as _codec
from opbuild._codecs import resources as _resources
from opbuild._codecs import text as _text
from opbuild._errors import blame, expects
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import AnyAttribute, ArrayLike, ElementsValue

__all__ = [
    "affine_map", "dense", "dense_array", "floating", "integer", "integer_set", "of", "parse", "parse_together",
    "resource", "strided", "symbol", "unit",
]  # fmt: skip

_ARRAY_ELEMENTS = ("i1", "i8", "i16", "i32", "i64", "f32", "f64")


def parse(text: str) -> ir.Attribute:
    """The attribute that MLIR prints as this text, such as `#gpu.address_space<workgroup>`."""
    with blame("attributes.parse:"):
        return _text.parse(ir.Attribute.parse, _text.screen(text))


def parse_together(texts: Sequence[str], *, aliases: Sequence[str] = (), resources: str = "") -> list[ir.Attribute]:
    """Attributes that share `distinct[N]<>` ids, or that refer to the blobs of `dense_resource`.

    `aliases` are definitions that the texts may use, such as `#file = #llvm.di_file<...>`.
    `resources` is the `{-# ... #-}` section of a file, with or without those marks.
    """
    with blame("attributes.parse_together:"):
        items, definitions = base.as_list(texts), base.as_list(aliases)
        if items is None or definitions is None:
            raise expects("a list of str", texts if items is None else aliases)
        if not isinstance(resources, str):
            raise expects("the resources as a str", resources)
        # Each text ends its line, in case it ends in a comment.
        entries = ", ".join(f"opbuild.text{index} = [{_text.screen(item)}\n]" for index, item in enumerate(items))
        section = resources.removeprefix("\ufeff").strip().removeprefix("{-#").removesuffix("#-}")
        source = "\n".join([*map(_text.screen, definitions), f"module attributes {{{entries}}} {{}}"])
        if section.strip():
            source += f"\n{{-# {_text.screen(section)}\n#-}}"
        holder = _text.parse(ir.Operation.parse, source)
        parsed = [ir.ArrayAttr(holder.attributes[f"opbuild.text{index}"]) for index in range(len(items))]
        for item, array in zip(items, parsed, strict=True):
            if len(array) != 1:
                raise expects("one attribute in each text", item)
            _resources.check(array[0])
        return [array[0] for array in parsed]


def of(value: AnyAttribute) -> ir.Attribute:
    """What a field that allows any attribute makes of a Python value. An int is an `i64`, and a float an `f64`."""
    with blame("attributes.of:"):
        return _make(("any",), value)


def integer(value: int, type: TypeLike) -> ir.IntegerAttr:
    """An integer of an integer or index type, such as `3 : i32`."""
    with blame("attributes.integer:"):
        stated = _type(type)
        if not isinstance(stated, ir.IntegerType | ir.IndexType):
            raise expects("an integer or index type", type)
        return ir.IntegerAttr(_make(("int", str(stated)), value))


def floating(value: float, type: TypeLike) -> ir.FloatAttr:
    """The nearest number that a float type has, such as `0.5 : f32`."""
    with blame("attributes.floating:"):
        stated = _type(type)
        if str(stated) not in formats.FLOATS:
            raise expects("a float type", type)
        return ir.FloatAttr(_make(("float", str(stated)), value))


def dense(elements: ElementsValue, type: TypeLike) -> ir.Attribute:
    """The elements of a tensor or vector type, from nested lists, an array, or one number for all."""
    with blame("attributes.dense:"):
        stated = _type(type)
        if not isinstance(stated, ir.ShapedType):
            raise expects("a tensor or vector type", type)
        made = _make(("elements", None), elements, stated)
        if made.type != stated:
            raise expects(f"elements of {stated}", elements)
        return made


def resource(name: str, array: ArrayLike, *, share: bool = False) -> ir.Attribute:
    """A `dense_resource` of an array's type and shape, for `arith.constant`. It suits weights, which stay out of line.

    It holds a copy of the array, unless that is a view of `bytes`, which can't change. With `share`, which promises
    that nothing will change it, a contiguous array in native byte order isn't copied either.
    MLIR adds a suffix to a name that is taken. An array with no elements gives `dense<>`.
    """
    from opbuild._codecs import ndarrays

    with blame("attributes.resource:"):
        return ndarrays.to_resource(name, array, share)


def dense_array(items: Sequence[float] | ArrayLike, element_type: TypeLike) -> ir.Attribute:
    """A flat list of numbers, such as `array<i32: 128, 1, 1>`."""
    with blame("attributes.dense_array:"):
        name = str(_type(element_type))
        if name not in _ARRAY_ELEMENTS:
            raise expects(f"one of the element types {', '.join(_ARRAY_ELEMENTS)}", element_type)
        return _make(("dense_array", name), items)


def symbol(name: str, *nested: str) -> ir.Attribute:
    """A reference to a symbol, such as `@kernels::@add`."""
    with blame("attributes.symbol:"):
        return _make(("symbol",), [name, *nested])


def affine_map(function: Callable[..., object], *, dimensions: int | None = None, symbols: int = 0) -> ir.AffineMap:
    """The map that a function computes, as in `lambda i, j, *, n: (i + n, j // 4)`.

    Positional parameters are dimensions and keyword-only ones are symbols. They support `+`, `-`, `*`, `//`, `%` and
    `i.ceildiv(4)`. A parameter that has a default keeps it. Setters take such a function directly.

    For a rank that is computed, state it: `affine_map(lambda *d: d[::-1], dimensions=rank)`. That many `symbols`
    follow the dimensions as positional arguments.
    """
    with blame("attributes.affine_map:"):
        if not callable(function):
            raise expects("a function, such as `lambda i, j: (j, i)`", function)
        return ir.AffineMapAttr(_make(("affine_map",), affine.trace(function, dimensions, symbols))).value


def integer_set(function: Callable[..., object], *, dimensions: int | None = None, symbols: int = 0) -> ir.Attribute:
    """The points at which all of a function's comparisons hold, as in `lambda i, *, n: (0 <= i, i < n)`.

    They may use `==`, `<`, `<=`, `>` and `>=`. The rest is as for `affine_map`.
    """
    with blame("attributes.integer_set:"):
        return _make(("integer_set",), affine.trace_set(function, dimensions, symbols))


def strided(strides: Sequence[int], offset: int = 0) -> ir.StridedLayoutAttr:
    """A memref's layout. A stride or the offset may be `DYNAMIC`."""
    with blame("attributes.strided:"):
        items = base.as_list(strides)
        if items is None:
            raise expects("a list of strides", strides)
        numbers = [formats.I64.fit(base.plain(item)) for item in (*items, offset)]
        *steps, start = ["?" if number == DYNAMIC else str(number) for number in numbers]
        # The parser reports what a version doesn't allow, such as a stride of 0 on 19; the constructor doesn't.
        return ir.StridedLayoutAttr(_text.parse(ir.Attribute.parse, f"strided<[{', '.join(steps)}], offset: {start}>"))


def unit() -> ir.UnitAttr:
    """The attribute that holds nothing, and means something by being there."""
    with blame("attributes.unit:"):
        return ir.UnitAttr.get(base.context())


def _make(form: tuple[object, ...], value: object, hint: ir.Type | None = None) -> ir.Attribute:
    codec = _codec(form)
    return cast("ir.Attribute", codec.make(codec.check(value), hint))


def _type(value: object) -> ir.Type:
    return ir.TypeAttr(_make(("type",), value)).value.maybe_downcast()
