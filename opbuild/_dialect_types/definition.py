"""What generated code declares about a type or an attribute."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from opbuild._codecs import registry
from opbuild._errors import VersionError
from opbuild._host import bindings

if TYPE_CHECKING:
    from opbuild._dialect_types.compiled import Syntax

Terms: TypeAlias = tuple[Any, ...]

_Made = TypeVar("_Made")


class Definition:
    """A TypeDef or an AttrDef. Nothing is compiled until it is first used, so that importing a dialect stays cheap."""

    # The generated classes, which enter themselves here.
    view: type[Any]
    builder: type[Any]

    def __init__(
        self,
        name: str,
        function: str,
        format: Terms = (),
        *parameters: Terms,
        typed: str | None = None,
        on: Mapping[int, Terms | None] | None = None,
    ) -> None:
        """`name` is as MLIR prints it: "!llvm.array". `function` is the generated function's name.

        A parameter is its name, its form and, if it is optional, its default or None. `typed` names the one that is
        the attribute's own type. `on` has the format and the parameters for each MLIR version on which they differ,
        or None if that version lacks the definition.
        """
        self.name, self.function, self.typed = name, function, typed
        self._declared, self._on = (format, *parameters), on
        registry.definitions.setdefault(name, []).append(self)

    def _terms(self) -> Terms | None:
        return self._on.get(bindings.version()[0], self._declared) if self._on else self._declared

    @property
    def exists(self) -> bool:
        return self._terms() is not None

    @property
    def is_glued(self) -> bool:
        """Whether MLIR prints the first parameter with no space after the mnemonic."""
        return self._declared[0][:1] == ("",)

    @cached_property
    def syntax(self) -> Syntax:
        from opbuild._dialect_types.compiled import Syntax

        if (terms := self._terms()) is None:
            raise VersionError(f"{self.name} is not in MLIR {bindings.version()[0]}, which is running")
        return Syntax(self.name, terms[0], terms[1:], self.typed)

    def make(self, /, **arguments: object) -> _Made:  # type: ignore[type-var]  # each function declares its type
        """The type or attribute, in the active Context. None stands for an optional parameter that is left out."""
        syntax = self.syntax
        made: _Made = syntax.make({name: syntax.check(name, value) for name, value in arguments.items()})
        return made
