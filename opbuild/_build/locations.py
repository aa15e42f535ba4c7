"""The location of a new op: the one given, else the active one unless that is unknown, else the caller's line."""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from dis import findlinestarts
from types import CodeType, FrameType

from opbuild._build.caches import Caches
from opbuild._cache import Table
from opbuild._errors import BuildError
from opbuild._host.bindings import active_location, ir
from opbuild._ops.values import wrong

# `f_lineno` decodes a function's table of lines from its start, so past this offset an index of it is quicker.
_FAR = 8192
_file = ir.Location.file
_paths: Table[str, str] = Table()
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
    if (active := active_location()) is not caches.passed_over:
        if active is not None and active != caches.unknown and active.context is context:
            caches.active = active
            return active
        caches.passed_over = active
    while frame is not None:
        if (path := _paths.get(frame.f_code.co_filename)) is None:
            path = _path_of(frame)
        if path:
            return _file(path, frame.f_lineno if frame.f_lasti < _FAR else _far_line(frame), 0, context)
        frame = frame.f_back
    return caches.unknown


def _path_of(frame: FrameType) -> str:
    """As MLIR can hold it. Empty for opbuild's own code, and for generated builders."""
    names, path = frame.f_globals, frame.f_code.co_filename
    is_own = "_OPBUILD_FORMAT" in names or str(names.get("__name__")).startswith("opbuild.")
    return _paths.keep(path, "" if is_own else path.encode(errors="backslashreplace").decode())


def _far_line(frame: FrameType) -> int:
    code = frame.f_code
    if (index := next((each for each in tuple(_indexes) if each[0] is code), None)) is None:
        lines = dict(findlinestarts(code))
        _indexes.appendleft(index := (code, list(lines), [line or 0 for line in lines.values()]))
    return index[2][bisect_right(index[1], frame.f_lasti) - 1]
