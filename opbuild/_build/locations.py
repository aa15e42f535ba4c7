"""The location of a new op: the one given, else the active one unless that is unknown, else the caller's line."""

from __future__ import annotations

import sys
from bisect import bisect_right
from collections import deque
from dis import findlinestarts
from types import CodeType, FrameType

from opbuild._build.caches import Caches
from opbuild._errors import BuildError
from opbuild._host.bindings import active_location, ir
from opbuild._ops.values import wrong

# `f_lineno` decodes a function's table of lines from its start, so past this offset an index of it is quicker.
_FAR = 8192
# Not a dict, since hashing code would read all of it.
_indexes: deque[tuple[CodeType, list[int], list[int]]] = deque(maxlen=16)


def locate(loc: object, caches: Caches, subject: str, frame: FrameType | None) -> ir.Location:
    """`frame` is where to start looking for the caller: any frame that is no further out than the user's."""
    context = caches.context
    if loc is not None:
        if not isinstance(loc, ir.Location):
            raise BuildError(f"{subject}: loc {wrong('an ir.Location', loc)}")
        if loc.context is not context:
            raise BuildError(f"{subject}: loc belongs to another Context")
        return loc
    active = active_location()
    if active is not None and active != caches.unknown and active.context is context:
        caches.active = active
        return active
    while frame is not None:
        names = frame.f_globals
        if "_OPBUILD_FORMAT" not in names and not str(names.get("__name__")).startswith("opbuild."):
            path = frame.f_code.co_filename
            path = path if path.isascii() else path.encode(errors="backslashreplace").decode()
            return ir.Location.file(path, frame.f_lineno if frame.f_lasti < _FAR else _far_line(frame), 0, context)
        frame = frame.f_back
    return caches.unknown


def _far_line(frame: FrameType) -> int:
    code = frame.f_code
    if (index := next((each for each in tuple(_indexes) if each[0] is code), None)) is None:
        lines = dict(findlinestarts(code))
        _indexes.appendleft(index := (code, list(lines), [line or 0 for line in lines.values()]))
    return index[2][bisect_right(index[1], frame.f_lasti) - 1]
