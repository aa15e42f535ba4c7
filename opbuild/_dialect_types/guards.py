"""Refuses the parameters on which MLIR's parser would abort, or which it would silently change."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from opbuild._codecs import codec
from opbuild._codecs.base import MAX_BITS
from opbuild._errors import Mismatch, expects
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.constraints import holds

Values: TypeAlias = Mapping[str, Any]


class Guard(NamedTuple):
    parameter: str
    expected: str
    test: Callable[[Any, Values], object]
    """Given that parameter's value, unless it has none, and all the values."""


def _is_number(type: ir.Type, _: Values) -> object:
    return holds(("is", "integer", "float"), type) and not (isinstance(type, ir.IntegerType) and type.width == 0)


def _fits_range(number: int, values: Values) -> bool:
    width: int = values["type"].width
    return width > 0 and (number >> width == 0 or number >> (width - 1) == -1)


def _is_abi(abi: str, _: Values) -> bool:
    return abi in ("400", "500", "600") or bindings.version()[0] == 19


def _is_printable(name: str, _: Values) -> bool:
    """MLIR 19 prints a struct's name with no escapes, so that it could end the string inside another type."""
    return bindings.version()[0] > 19 or (name.isprintable() and not set(name) & {'"', "\\"})


def _strings(snapshot: object) -> list[str] | None:
    """The items of a list of attributes, if they are all strings."""
    items: Any = codec(("array", ("any",))).make(snapshot)
    if not all(isinstance(item, ir.StringAttr) for item in items):
        return None
    return [os.fsdecode(item.value_bytes) for item in items]


def _divides(layout: object, values: Values) -> bool:
    """MLIR divides the shape by each of a layout's lists but its order."""
    lists = re.findall(r"(?:_layout|_data) = \[([^]]*)\]", str(layout))
    positive = all(size > 0 for size in values["shape"])
    return not lists or (positive and not any(re.search(r"-|\b0|^$", each) for each in lists))


def _is_kept(attribute: object, _: Values) -> object:
    """MLIR passes over any other attribute of a tensor descriptor."""
    return re.match(r"#xegpu\.(layout|\w*tdesc_attr)<", str(attribute)) or bindings.version()[0] != 22


_NUMBER = Guard("element_type", "an integer or float type", _is_number)
_SHAPE = Guard("shape", "at least one size", lambda shape, _: shape)
_TARGET = (
    Guard("o", "a level from 0 to 3", lambda level, _: 0 <= level <= 3),
    Guard("triple", "a str that is not empty", lambda triple, _: triple),
    Guard("chip", "a str that is not empty", lambda chip, _: chip),
)

GUARDS: dict[str, tuple[Guard, ...]] = {
    "!amdgpu.tdm_gather_base": (_NUMBER, _NUMBER._replace(parameter="index_type")),
    "!amx.tile": (_SHAPE,),
    "#llvm.constant_range": tuple(
        Guard(name, "an integer that fits the type", _fits_range) for name in ("lower", "upper")
    ),
    "!llvm.struct": (Guard("name", "printable text with no quote or backslash, on MLIR 19", _is_printable),),
    "!quant.uniform": (
        Guard("expressed_type", "a float type of up to 64 bits", lambda type, _: str(type) not in ("f80", "f128")),
    ),
    "#rocdl.target": (
        *_TARGET,
        Guard("abi", '"400", "500" or "600"', _is_abi),
        Guard("link", "a list of str", lambda link, _: _strings(link) is not None),
    ),
    "#smt.bv": (
        Guard(
            "type", f"a width of up to {MAX_BITS}", lambda type, _: int(re.findall(r"\d+", str(type))[0]) <= MAX_BITS
        ),
    ),
    "!spirv.array": (Guard("num_elements", "a size that fits 32 bits", lambda size, _: size < 2**32),),
    "!spirv.coopmatrix": (Guard("shape", "sizes that fit 32 bits", lambda shape, _: max(shape, default=0) < 2**32),),
    "!xegpu.mem_desc": (_SHAPE,),
    "!xegpu.tensor_desc": (
        _NUMBER,
        *(
            Guard(name, "a #xegpu.layout, or a block's or a scatter's attribute", _is_kept)
            for name in ("encoding", "layout")
        ),
        *(Guard(name, "positive sizes, and a static shape to divide", _divides) for name in ("encoding", "layout")),
    ),
    "#xevm.target": (
        *_TARGET,
        Guard(
            "link_files",
            "a list of the paths of files that exist",
            lambda files, _: (paths := _strings(files)) is not None and all(map(os.path.exists, paths)),
        ),
    ),
}


def check(name: str, values: Values) -> None:
    for guard in GUARDS.get(name, ()):
        if (value := values.get(guard.parameter)) is not None and not guard.test(value, values):
            raise Mismatch(f"{guard.parameter} {expects(guard.expected, value)}")
