"""Each op's own steps, which are worked out from its spec and its rules when it is first used."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

from opbuild._build import checks
from opbuild._build.caches import Caches
from opbuild._build.source import Source
from opbuild._errors import BuildError
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.arguments import Attributes, Incomplete, Place
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec

_Convert: TypeAlias = Callable[[Sequence[object], Place, bool], tuple[list[ir.Value], Attributes, Any, Any]]
"""From the flat slots, which are snapshots if the flag is set, to the operands, attributes, result types and Draft."""


class Steps:
    def __init__(self, spec: Spec) -> None:
        spec.check_version()
        if spec.is_built_in:
            bindings.stop_searching(spec.name.partition(".")[0])
        self.spec, self.rules = spec, rules.of(spec)
        self.inspects = [*self.rules.inspects, *self.rules.verifies]
        self.verifies_at_once = not (spec.may_wait or self.inspects or "untyped" in spec.traits)
        self.natives = [field.key for field in spec.attributes if field.native]
        """The keys of the attributes that the bindings can't set."""
        self.convert = self._with_draft if spec.regions else self._compile(with_draft=False)

    @cached_property
    def _with_draft(self) -> _Convert:
        return self._compile(with_draft=True)

    def _compile(self, with_draft: bool) -> _Convert:
        source, path = (
            Source(self.spec, self.rules, with_draft),
            f"<{'draft' if with_draft else 'steps'} of {self.spec.name!a}>",
        )
        # Tracebacks, debuggers and `inspect.getsource` find it there.
        linecache.cache[path] = len(source.text), None, source.text.splitlines(keepends=True), path
        exec(compile(source.text, path, "exec"), source.names)
        return source.names["convert"]  # type: ignore[return-value]  # the text defines it


def steps_of(spec: Spec) -> Steps:
    if spec.steps is None:
        spec.steps = Steps(spec)
    steps: Steps = spec.steps
    return steps


class Anywhere:
    """Where every value is in scope."""

    def __init__(self, caches: Caches) -> None:
        self.context, self.made, self.registered, self.known = caches.context, caches.made, caches.registered, ()

    def knows(self, thing: object) -> bool:
        return isinstance(thing, ir.Value)

    def admit(self, value: ir.Value) -> None:
        pass


def draft_of(spec: Spec, slots: Sequence[object], caches: Caches) -> Draft:
    """The draft of an op that isn't to be placed."""
    slots = slots[: len(spec.flat)]
    try:
        with caches.context:
            _, _, results, draft = steps_of(spec)._with_draft(slots, Anywhere(caches), False)
    except Incomplete:
        checks.given(spec, slots)
        raise BuildError(f"{spec.name}: expects values for operands") from None
    draft.results = results
    return draft  # type: ignore[no-any-return]  # there is one, as it was asked for
