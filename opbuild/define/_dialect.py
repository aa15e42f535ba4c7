"""A dialect: a name, and the classes that say they belong to it."""

from __future__ import annotations

import keyword
import re
from importlib.util import find_spec

from opbuild._errors import BuildError, Mismatch, describe, expects
from opbuild._ops.spec import closed_dialects


class Dialect:
    """Give it to each of its classes, and to `opbuild.module(dialects=[...])`. A later one of its name replaces it."""

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise BuildError(f"Dialect: name {expects('a word of letters, digits and underscores', name)}")
        if name[0] != "_" and find_spec(f"opbuild.dialects.{name}{'_' * keyword.iskeyword(name)}"):
            raise BuildError(f"Dialect: {name} is the name of one of MLIR's own dialects")
        self._name = name
        self._members: dict[str, type] = {}
        """By their names in the IR: `ring.negate`, `!ring.residue`, `#ring.mode`."""
        closed_dialects[name] = self._members

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"Dialect({self._name!r})"


def name_in(dialect: object, name: object, sigil: str) -> str:
    """The name in the IR of a new member of a dialect."""
    if not isinstance(dialect, Dialect):
        raise Mismatch(f"dialect {expects('a define.Dialect', dialect)}")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][\w.]*", name, re.ASCII):
        raise Mismatch(f"name expects letters, digits, underscores and dots, got {describe(name)}")
    if name.startswith(f"{dialect.name}."):
        raise Mismatch(f"name leaves out the dialect's own: write {name.partition('.')[2]!r}")
    if (whole := f"{sigil}{dialect.name}.{name}") in dialect._members:
        raise Mismatch(f"name is taken: {dialect._members[whole].__name__} is {whole}")
    return whole
