"""The private names at the top of a generated module, declared as the printing of its ops asks for them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opbuild.codegen import names, schema
from opbuild.codegen.annotations import Annotator, kind_union, kind_words
from opbuild.codegen.literals import literal


class Declarations:
    def __init__(self, annotator: Annotator) -> None:
        self.annotator = annotator
        self._scope = names.Scope(("_Kind", "_Kind_co"))
        self._declared: dict[object, tuple[str, str]] = {}

    def lines(self) -> list[str]:
        return sorted(f"{name} = {value}" for name, value in self._declared.values())

    def state(self, field: str) -> str:
        """The type parameter for a required field. It defaults to unset, so that a bare builder is an empty one."""
        default = f"_rt.Unset[_t.Literal[{literal(field)}]]"
        return self._declare(
            ("state", field),
            f"_{names.camel(field)}",
            lambda name: f'_te.TypeVar("{name}", covariant=True, default={default})',
        )

    def kind_variable(self, kinds: Sequence[schema.Kind]) -> str:
        """The type variable that carries an operand's kind to the result."""
        if not (bound := kind_union(kinds)):
            return "_Kind"
        preferred = f"_{'Or'.join(kind_words(kinds))}Kind"
        return self._declare(
            ("kind", bound), preferred, lambda name: f'_te.TypeVar("{name}", bound={bound}, default=_t.Any)'
        )

    def constraint(self, constraint: schema.Constraint) -> str:
        facts = (constraint.summary, constraint.predicate, *filter(None, [constraint.fixed]))
        words = names.identifier(constraint.summary.lower(), "type_").split("_")
        preferred = f"_is_{'_'.join(filter(None, words[:6]))}"
        # Summaries often share their first words, and a trail of underscores would be unreadable.
        preferred += (
            f"_{count + 1}" if (count := sum(name.startswith(preferred) for name, _ in self._declared.values())) else ""
        )
        return self._declare(facts, preferred, lambda _: f"_rt.Constraint({', '.join(map(literal, facts))})")

    def _declare(self, key: object, preferred: str, value: Callable[[str], str]) -> str:
        if key not in self._declared:
            name = self._scope.claim(preferred)
            self._declared[key] = name, value(name)
        return self._declared[key][0]
