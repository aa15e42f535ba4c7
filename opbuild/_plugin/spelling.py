"""Respells the types in mypy's messages as users write them: `Tensor[F32, Batch, 8]` for `Value[...]`."""

from __future__ import annotations

import re
from collections.abc import Iterator

_SUBSCRIPTED = re.compile(r"[\w.]+\[")
_QUALIFIER = re.compile(r"\b(?:mlir\.ir|opbuild(?:\.\w+)*)\.(?=\w)")
_SCALAR = re.compile(r"\b(?:b?f16|f32|f64|i1|i8|i16|i32|i64)\b")
_VALUES = ("Value", "OpResult", "BlockArgument", "OneResult")
_STATES = ("Set", "Unset", "Preset")
_SHAPED = ("Tensor", "MemRef", "Vector")
_KINDS = {
    **dict.fromkeys(("RankedTensorType", "UnrankedTensorType"), "Tensor"),
    **dict.fromkeys(("MemRefType", "UnrankedMemRefType"), "MemRef"),
    **{f"{kind}Type": kind for kind in ("Vector", "Index", "Integer", "Float")},
}


def respelt(text: str) -> str:
    """The text, with each of opbuild's types in it spelt anew. Any other stays as it is."""
    pieces, done = [], 0
    while (found := _SUBSCRIPTED.search(text, done)) and (end := _closing(text, found.end())):
        arguments = [respelt(each) for each in _split(text[found.end() : end])]
        pieces += [text[done : found.start()], _spelt(found[0][:-1], arguments) or f"{found[0]}{', '.join(arguments)}]"]
        done = end + 1
    return "".join([*pieces, text[done:]]).replace("_OfSomeType | Any", "ir.Type")


def with_annotations(text: str) -> str:
    """The text, with `F32` for `f32`."""
    return _SCALAR.sub(lambda scalar: scalar[0].upper(), text)


def _spelt(name: str, arguments: list[str]) -> str | None:
    name, first = _QUALIFIER.sub("", name), _QUALIFIER.sub("", arguments[0])
    if name in _VALUES and len(arguments) == 3 and re.fullmatch(r"Any|(\w*Type( \| )?)+", first):
        return _value(first.split(" | "), _QUALIFIER.sub("", arguments[1]), arguments[2])
    if name in ("_Source", "_Known"):
        return arguments[0]
    if (name == "Set" and len(arguments) == 3) or (name == "Unset" and first.startswith(("Any", "Literal["))):
        return name
    if re.search(r"Builder_*$", name) and any(each in _STATES for each in arguments):
        # What follows the states is the result's type.
        last = max(place for place, each in enumerate(arguments) if each in _STATES)
        return f"{name}[{', '.join(arguments[: last + 1])}]"
    return name if name.endswith("Operation") and len(arguments) in (2, 3) else None


def _value(classes: list[str], element: str, shape: str) -> str:
    if element == "index" or _SCALAR.fullmatch(element):
        return with_annotations(element).replace("index", "Index")
    kinds = list(dict.fromkeys(_KINDS.get(each) for each in classes))
    # Only a scalar has a class of opbuild's own for its element.
    is_shaped = element not in ("Any", "Float", "Integer") or shape not in ("Any", "tuple[()]")
    if is_shaped:
        sizes = _split(shape.partition("[")[2][:-1]) if "[" in shape else ["..."]
        # mypy 1 puts its line after the name of a NewType that a function defines.
        parts = [element, *(re.sub(r"Literal\[(-?\d+)\]|@\d+", r"\1", size) for size in sizes if size != "()")]
        return f"{kinds[0] if kinds[0] in _SHAPED else 'Tensor'}[{', '.join(parts)}]"
    return "ir.Value" if None in kinds else " | ".join(f"{kind}Value" for kind in kinds)


def _depths(text: str, start: int) -> Iterator[tuple[int, int]]:
    """Each place from `start` on, with how many brackets are open after it."""
    depth = 0
    for place in range(start, len(text)):
        depth += (text[place] in "[(") - (text[place] in "])")
        yield place, depth


def _closing(text: str, start: int) -> int | None:
    return next((place for place, depth in _depths(text, start) if depth < 0), None)


def _split(text: str) -> list[str]:
    cuts = [place for place, depth in _depths(text, 0) if depth == 0 and text.startswith(", ", place)]
    return [text[start + 2 : end] for start, end in zip([-2, *cuts], [*cuts, len(text)], strict=True)]
