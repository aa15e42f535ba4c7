"""Each op's own steps, which are worked out from its spec and its rules when it is first used."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property

from opbuild._build import checks
from opbuild._build.caches import Caches
from opbuild._build.source import Source
from opbuild._errors import BuildError
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import rules
from opbuild._ops.arguments import Incomplete
from opbuild._ops.draft import Draft
from opbuild._ops.spec import Spec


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

    @cached_property
    def draft(self) -> Callable[..., Draft]:
        """From a place and the flat slots."""
        source = Source(self.spec, self.rules, with_draft=True)
        parameters = ", ".join(["place", *(f"a{field.slot}" for field in self.spec.flat)])
        body = f"{source.operands}{source.others}draft.results = results\nreturn draft\n"
        return source.compile("draft", parameters, body)


def steps_of(spec: Spec) -> Steps:
    if spec.steps is None:
        spec.steps = Steps(spec)
    steps: Steps = spec.steps
    return steps


class Anywhere:
    """Where every value is in scope."""

    def __init__(self, caches: Caches) -> None:
        self.context, self.made, self.registered = caches.context, caches.made, caches.registered
        self.scope, self.known = self, ()

    def knows(self, thing: object) -> bool:
        return isinstance(thing, ir.Value)

    def admit(self, value: ir.Value) -> None:
        pass


def draft_of(spec: Spec, slots: Sequence[object], caches: Caches) -> Draft:
    """The draft of an op that isn't to be placed."""
    slots = slots[: len(spec.flat)]
    try:
        with caches.context:
            return steps_of(spec).draft(Anywhere(caches), *slots)
    except Incomplete:
        checks.given(spec, slots)
        raise BuildError(f"{spec.name}: expects values for operands") from None
