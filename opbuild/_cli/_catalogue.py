"""The names of the ops that have builders. They are read from the dialects' source, as importing all takes seconds."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from opbuild import dialects as _package

_SPEC = re.compile(r'^\w+ = _rt\.Spec\(\n    "(.+)",\n((?:    .*\n)*)\)$', re.MULTILINE)
_DIFFERS_ON = re.compile(r"^    differs_on=(.*)", re.MULTILINE)


def dialects() -> dict[str, Path]:
    """Each dialect's name, with its module."""
    paths = sorted(Path(_package.__file__).parent.glob("[!_]*.py"))
    return {path.stem.removesuffix("_"): path for path in paths}


def ops(path: Path) -> Iterator[tuple[str, list[int]]]:
    """Each op of a dialect, with the MLIR versions on which it is absent or different."""
    for name, body in _SPEC.findall(path.read_text(encoding="utf-8")):
        yield name, [int(version) for version in re.findall(r"\d+", "".join(_DIFFERS_ON.findall(body)))]


def suggest(name: str, known: Collection[str]) -> str:
    """The end of the message for an unknown name: the same name in other dialects, or else similar ones."""
    name = name[:200].lower()
    mnemonic = name.partition(".")[2] or name
    namesakes = [each for each in known if each.lower().partition(".")[2] == mnemonic]
    similar = difflib.get_close_matches(name, known, n=3) if "." in name or not namesakes else []
    nearest = list(dict.fromkeys([*similar, *namesakes]))[:6]
    return f"did you mean {', '.join(nearest)}?" if nearest else "`opbuild ops` lists what there is"
