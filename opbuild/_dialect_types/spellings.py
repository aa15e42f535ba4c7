"""Where the text that MLIR prints for a type doesn't hold its parameters as they would be written.

Inside itself, a named struct is spelled by its name alone. And some printers leave out part of a parameter.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from opbuild._codecs import scanning
from opbuild._codecs.text import STRING

_STRUCTS = ("!llvm.struct", "!spirv.struct")
_NAMED = re.compile(rf"{STRING}|\bstruct(<({STRING}|{scanning.WORD})\s*([,>]))")
# What may have been left out: the signedness of quant's storage type, and the type of a number in spirv's decorations.
_STORAGE = re.compile(r"^<([ui])(?=\d)"), lambda found: "<ui" if found[1] == "u" else "<si"
_OMISSIONS: dict[str, tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = {
    "!quant.any": _STORAGE,
    "!quant.uniform": _STORAGE,
    "!spirv.struct": (re.compile(r"\b[A-Z]\w*=-?\d+(?=[],>])"), lambda found: f"{found[0]} : i32"),
}


def fuller(name: str, body: str) -> str | None:
    """Another text that MLIR prints in the same way, if there is one."""
    pattern, restore = _OMISSIONS.get(name, (None, str))
    return pattern.sub(restore, body) if pattern and pattern.search(body) else None


def unrolled(name: str, body: str) -> str:
    """What follows a type's mnemonic, with each member spelled so that it parses by itself."""
    if name in _STRUCTS and (named := _NAMED.match(f"struct{body}")) and named[3] == ",":
        return _respelled(body, {named[2]: body}, frozenset())
    return body


def rolled_up(text: str) -> str:
    """A struct's whole text, from one in which its members are spelled as they are by themselves."""
    return _respelled(text, {}, frozenset()) if text.startswith(("!llvm<struct<", "!spirv<struct<")) else text


def _respelled(text: str, bodies: Mapping[str, str], enclosing: frozenset[str]) -> str:
    """Each struct by its name if it is within itself, and else in full. `bodies` has those that the text only names."""
    parts, at, searched = list[str](), 0, 0
    while found := _NAMED.search(text, searched):
        searched = found.end()
        if (name := found[2]) is None:
            continue
        start = found.start(1)
        searched = scanning.group_end(text, start, "<")
        body = text[start:searched] if found[3] == "," else bodies.get(name, found[1])
        inner = f"<{name}>" if name in enclosing else _respelled(body, {**bodies, name: body}, enclosing | {name})
        parts += text[at:start], inner
        at = searched
    return "".join([*parts, text[at:]])
