"""The one escape from the typestates: a builder for an op that has no schema."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from opbuild._api.builder import Builder
from opbuild._api.view import View
from opbuild._build.properties import WHOLE
from opbuild._errors import BuildError, expects
from opbuild._host.bindings import ir
from opbuild._ops.fields import AttributeField, OperandField, RegionField, ResultField, SuccessorField
from opbuild._ops.results import hand_out
from opbuild._ops.spec import Spec
from opbuild._ops.values import Body, Operand
from opbuild._static.annotations import TypeLike
from opbuild._static.attributes import AnyAttribute


class UntypedOperation(View):
    """The view of an op that has no schema."""

    __slots__ = ()

    @property
    def results(self) -> list[ir.Value]:
        return [hand_out(each, self._keep) for each in self.operation.results]

    @property
    def result(self) -> ir.Value:
        """The op's result, if it has exactly one."""
        return self._sole_result()


class UntypedBuilder:
    """Builds any op from plain lists. Scopes and Contexts are still checked, and the op is verified.

    It is immutable, like every builder. Segment sizes are attributes here, and a body builds its own terminator.
    """

    __slots__ = ("_builder",)

    def __init__(self, name: str) -> None:
        if not isinstance(name, str) or not re.fullmatch(r"[^.\0]+\.[^\0]+", name):
            raise BuildError(f"UntypedBuilder: name {expects('a name such as dialect.op', name)}")
        self._builder = _builder_class(name)()

    def results(self, types: Sequence[TypeLike]) -> UntypedBuilder:
        return self._set("results", types)

    def operands(self, values: Sequence[Operand]) -> UntypedBuilder:
        return self._set("operands", values)

    def regions(self, bodies: Sequence[Body]) -> UntypedBuilder:
        return self._set("regions", bodies)

    def successors(self, blocks: Sequence[ir.Block]) -> UntypedBuilder:
        return self._set("successors", blocks)

    def properties(self, value: AnyAttribute) -> UntypedBuilder:
        """Set what the generic form has between `<` and `>`, usually a dict."""
        return self._set("properties", value)

    def attribute(self, name: str, value: AnyAttribute) -> UntypedBuilder:
        """Add an attribute, inherent or discardable."""
        return self._with(self._builder.discardable_attribute(name, value))

    def build(self, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None) -> UntypedOperation:
        builder = self._builder
        return (builder._with(0, ()) if builder._slots[0] is None else builder)._build(loc, ip)

    def _set(self, name: str, argument: object) -> UntypedBuilder:
        return self._with(self._builder._set(name, argument))

    def _with(self, builder: Builder) -> UntypedBuilder:
        new = object.__new__(UntypedBuilder)
        new._builder = builder
        return new


@lru_cache(maxsize=1024)
def _builder_class(name: str) -> type[Builder]:
    spec = Spec(
        name,
        ResultField("results", arity="variadic", required=False),
        OperandField("operands", arity="variadic", required=False),
        RegionField("regions", "variadic", required=False),
        SuccessorField("successors", "variadic", required=False),
        AttributeField("properties", presence="optional", key=WHOLE, native=True),
        traits="untyped",
    )
    spec.view = UntypedOperation
    return type("UntypedBuilder", (Builder,), {"__slots__": ()}, spec=spec)
