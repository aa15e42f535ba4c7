"""The names at the top of a generated module, declared as the printing of its ops asks for them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from opbuild.codegen import names, schema
from opbuild.codegen.annotations import Annotator, kind_union
from opbuild.codegen.literals import literal

# The order of the declarations, each of which may use those of an earlier rank.
_ALIAS, _PLAIN, _LATE = range(3)
# How many states `Once` and `OnceMany` tell apart. Any further ones share the last place, as a union.
_FEW, _PLACES = 6, 16
_FAMILIES = {
    "Tensor Vector Float": "FloatLike",
    "Tensor Vector Integer": "IntegerLike",
    "Tensor Vector Index Integer": "IntLike",
    "Tensor Vector Index Integer Float": "NumberLike",
    "Tensor MemRef Vector": "Shaped",
    "Index Integer Float": "Scalar",
    "Vector Index Integer Float": "ScalarOrVector",
}


class Declarations:
    def __init__(self, annotator: Annotator, exported: Iterable[str]) -> None:
        self.annotator = annotator
        self._scope = names.Scope(exported)
        self._declared: dict[object, tuple[int, str, str]] = {}

    def lines(self) -> list[str]:
        declared = sorted(self._declared.values())
        return [f"{name}{': _t.TypeAlias' * (rank == _ALIAS)} = {value}" for rank, name, value in declared]

    def state(self, field: str) -> str:
        """The type parameter for a required field. It defaults to unset, so that a bare builder is an empty one."""
        default = f"_rt.Unset[_t.Literal[{literal(field)}]]"
        return self._declare(
            ("state", field),
            f"_{names.camel(field)}",
            lambda name: f'_te.TypeVar("{name}", covariant=True, default={default})',
        )

    def build(self, builder: str, required: Sequence[str], method: str, runs: str) -> str:
        """A builder's `build` (see `opbuild._static.states`), and its `__init__`, which leaves every state unset."""
        places = [[name] for name in required[: _PLACES - 1]] + [[*required[_PLACES - 1 :]]] * (
            len(required) >= _PLACES
        )
        needs = "".join(
            f", _ty.Needs[{' | '.join(map(self.state, each))}, _t.Literal[{', '.join(map(literal, each))}]"
            for each in places
        )
        start = f"\n\n    if _t.TYPE_CHECKING:\n        def __init__(self: {builder}) -> None: ..." * bool(required)
        once = "Once" if len(required) <= _FEW else "OnceMany"
        return f"    build: _ty.{once}[{method}{needs}{']' * len(places)}] = {runs}{start}"

    def kinds(self, words: Sequence[str]) -> str:
        """A union of kinds, which has a name if it is long."""
        if len(words) < 3:
            return kind_union(words)
        name = f"_{_FAMILIES.get(' '.join(words)) or 'Or'.join(words)}Kind"
        return self._declare(("kinds", *words), name, lambda _: f'"{kind_union(words)}"', _ALIAS)

    def elements(self, words: Sequence[str]) -> str | None:
        return " | ".join(f"_ty.{word}Element" for word in words) or None

    def variable(self, name: str, bound: str | None = None, default: str = "_t.Any", *, covariant: bool = False) -> str:
        """A type variable. One that a checker's messages may show has a name that explains them, with no underscore."""
        options = f', bound="{bound}"' * bool(bound) + ", covariant=True" * covariant
        is_variable = any(default == each for _, each, _ in self._declared.values())
        options += f", default={default}" if is_variable or default == "_t.Any" else f', default="{default}"'
        rank = _LATE if is_variable else _PLAIN
        return self._declare(("variable", name, options), name, lambda name: f'_te.TypeVar("{name}"{options})', rank)

    def limited(self, kinds: Sequence[str], elements: Sequence[str], shared: bool, suffix: str) -> str:
        """The type variable for a whole value of some kinds and elements, which several operands may share."""
        family = _FAMILIES.get(" ".join(kinds)) or "Or".join(kinds) or ("Type" if shared else "AnyType")
        usual = [word for word in ("Float", "Integer", "Index") if word in kinds]
        name = "Same" * shared + family + f"Of{'Or'.join(elements)}" * (list(elements) not in ([], usual)) + suffix
        bound = ", ".join(filter(None, (self.kinds(kinds) or "_t.Any", self.elements(elements))))
        return self.variable(name, f"_ty.Container[{bound}]" if kinds or elements else None)

    def parameters(self, stem: str) -> str:
        return self._declare(("parameters", stem), f"_{stem}", lambda name: f'_te.ParamSpec("{name}", default=...)')

    def constraint(self, constraint: schema.Constraint) -> str:
        facts = (constraint.summary, constraint.predicate, *filter(None, [constraint.fixed]))
        words = names.identifier(constraint.summary.lower(), "type_").split("_")
        preferred = f"_is_{'_'.join(filter(None, words[:6]))}"
        # Summaries often share their first words, and a trail of underscores would be unreadable.
        count = sum(name.startswith(preferred) for _, name, _ in self._declared.values())
        preferred += f"_{count + 1}" if count else ""
        return self._declare(facts, preferred, lambda _: f"_rt.Constraint({', '.join(map(literal, facts))})")

    def _declare(self, key: object, preferred: str, value: Callable[[str], str], rank: int = _PLAIN) -> str:
        if key not in self._declared:
            name = self._scope.claim(preferred)
            self._declared[key] = rank, name, value(name)
        return self._declared[key][1]
