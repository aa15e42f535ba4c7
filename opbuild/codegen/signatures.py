"""The annotations of one op's function, setters and view, with the type variables that carry its flow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from opbuild.codegen import scalars
from opbuild.codegen.annotations import kind_words, repeated, value_kind
from opbuild.codegen.declarations import Declarations
from opbuild.codegen.flow import Flow
from opbuild.codegen.model import Field, Op
from opbuild.codegen.schema import Constraint

_ANY = "_t.Any"
# To pass a function as a body, pyright needs this bound on its result, and mypy needs one that takes any `Yield`.
_VALUE = "_ir.Value | _t.Any"
_OVERLOADED = ("output", "outputs")


class Parts(NamedTuple):
    """The parameters of a value's static type."""

    kind: str = _ANY
    element: str = _ANY
    shape: str = _ANY

    def of(self, generic: str) -> str:
        return subscript(generic, *self)


UNREAD = Parts()


class Variant(NamedTuple):
    """One signature of a function."""

    taken: dict[str, str]
    """The annotations, by field."""
    returned: str


class Setter(NamedTuple):
    taken: str
    state: str = "_rt.Set"
    """What it gives. For the plugin, an operand's state holds what is known of its type."""
    parts: Parts = UNREAD
    """What it says of the result's type."""


def subscript(generic: str, *arguments: str) -> str:
    """Without the last arguments that are Any, which is every parameter's default."""
    given = list(arguments)
    while given and given[-1] == _ANY:
        given.pop()
    return f"{generic}[{', '.join(given)}]" if given else generic


def _is_opaque(operand: Field) -> bool:
    """No annotation describes such a value, so it has nothing to carry or to compare."""
    return operand.constraint.kinds == ("other",)


@dataclass
class _Variables:
    """The type variables of one signature. Each group of fields gets its own."""

    module: Declarations
    _names: dict[tuple[str, str], str] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    def element(self, group: str, allowed: tuple[str, ...]) -> str:
        stem, bound = f"Same{'Or'.join(allowed)}Element", self.module.elements(allowed)
        return self._numbered(("element", group), stem, lambda name: self.module.variable(name, bound))

    def shape(self, group: str) -> str:
        return self._numbered(("shape", group), "SameShape", self.module.variable)

    def whole(self, group: str, constraint: Constraint, shared: bool) -> str:
        limits = kind_words(constraint), scalars.bound(constraint)
        return self._numbered(("type", group), "", lambda suffix: self.module.limited(*limits, shared, suffix))

    def rest(self) -> str:
        self._counts["Rest"] += 1
        return self.module.parameters(f"Rest{self._suffix('Rest')}")

    def _numbered(self, key: tuple[str, str], stem: str, declare: Callable[[str], str]) -> str:
        if key not in self._names:
            self._counts[stem] += 1
            self._names[key] = declare(f"{stem}{self._suffix(stem)}")
        return self._names[key]

    def _suffix(self, stem: str) -> str:
        return str(self._counts[stem]) if self._counts[stem] > 1 else ""


@dataclass(frozen=True)
class Signatures:
    op: Op
    flow: Flow
    module: Declarations

    # What functions and setters share

    def _plain(self, field: Field, variables: _Variables) -> str:
        """The annotation of a field that has no part in the flow."""
        if field.role == "operand":
            return self._allowed(field, variables)
        if field.role == "region" and field.least_arguments:
            return f"_ty.Body{min(field.least_arguments, 2)}[{_ANY}, {variables.rest()}]"
        return self.module.annotator.taken(field)

    def _allowed(self, operand: Field, variables: _Variables, read: Parts = UNREAD) -> str:
        """An operand that need only be of certain kinds and elements, and some of whose parts may be read."""
        elements = self.module.elements(scalars.bound(operand.constraint))
        if elements is None and read.kind == _ANY:
            return self._operand(operand, read._replace(kind=self._kinds(operand)).of("_ty.Operand"))
        # A variable would tie the members of a list to each other, and keep two conversions from sharing a table.
        is_conversion = self.flow.stated is not None and len(self.op.of("operand")) == 1
        if read == UNREAD and (is_conversion or operand.arity in ("variadic", "segments")):
            return self._operand(operand, subscript("_ty.Container", self._kinds(operand), elements or _ANY))
        return self._source(operand, self._pattern(read), variables, alone=True)

    def _pattern(self, read: Parts) -> str:
        """A value whose parts are read. mypy would pass an Any for its kind on to a call that gives the value."""
        if read != UNREAD and read.kind == _ANY:
            read = read._replace(kind=self.module.variable("_OwnKind", "_ir.Type"))
        return _ANY if read == UNREAD else read.of("_ir.Value")

    def _operand(self, field: Field, one: str) -> str:
        if field.name in self.flow.numbers:
            allowed = scalars.allowed(field.constraint)
            whole = allowed and set(allowed).isdisjoint(scalars.SCALARS["float"])
            one += " | _ty.Integer" if whole else " | _ty.Number"
        return repeated(one.replace("_ty.Operand[_ty.IndexKind] | _ty.Integer", "_ty.IndexLike"), field, "_t.Sequence")

    def _kinds(self, field: Field) -> str:
        return self.module.kinds(kind_words(field.constraint)) or _ANY

    def _out(self, result: Field) -> Parts:
        """The variables that reach a result, whose kind is fixed if its constraint allows only one.

        They have no bounds. mypy solves them from where the result goes, which may allow more.
        """
        kind = value_kind(result)[1:-1] or self.module.variable("_AnyKind", "_ir.Type")
        return Parts(kind, self.module.variable("_ElemOut"), self.module.variable("_DimsOut"))

    def _element(self, whole: Field, result: Field) -> tuple[str, Parts]:
        """An operand whose element is the result."""
        out = self._out(result)
        # mypy would pass an Any for its own element on to a call that gives the operand.
        own = self.module.variable("_OwnElement")
        return subscript("_ty.Container", self._kinds(whole), out.of("_ir.Value"), own), out

    def _member(self) -> str:
        return self.module.variable("_Member", "_ir.Value")

    def _source(
        self, operand: Field, given: str, variables: _Variables, *, alone: bool = False, fallback: str = ""
    ) -> str:
        """An operand that one variable checks, along with the others of its type, and that is also read as `given`."""
        group = [operand, *([] if alone else self._peers(operand))]
        strictest = min(group, key=lambda each: (len(scalars.allowed(each.constraint)), self.op.fields.index(each)))
        checked = variables.whole(strictest.name, strictest.constraint, len(group) > 1)
        source = ("_ty.FirstSource", fallback) if fallback else ("_ty.Source",)
        return self._operand(operand, subscript(*source, checked, given))

    def _peers(self, operand: Field) -> list[Field]:
        """The other operands of its type."""
        types = self.flow.types
        alike = (each for each in self.op.of("operand") if each.name in types and each is not operand)
        return [each for each in alike if types[each.name] == types.get(operand.name)]

    # The function

    def variants(self) -> list[Variant]:
        """The function's signatures, of which the first that fits a call counts."""
        flow, source = self.flow, self.flow.source
        if source is None or flow.how not in _OVERLOADED:
            return self._with_bare_bodies([self._variant()])
        out = self._out(flow.results[0])._replace(kind="_ty.TensorKind")

        def taking(kind: str, returned: str) -> Variant:
            output = repeated(out._replace(kind=kind).of("_ty.Operand"), source, "_t.Sequence")
            return Variant({**self._taken(_Variables(self.module)), source.name: output}, returned)

        if flow.how == "outputs":
            alike = taking(self._kinds(source), f"_b.tuple[{out.of('_ir.Value')}, ...]")
            loose = self._variant()
            mixed = {**loose.taken, source.name: f"_ty.Mixed[{subscript('_ty.Operand', self._kinds(source))}]"}
            return self._with_bare_bodies([alike, loose._replace(taken=mixed)])
        # With type variables a plain value takes the first overload; with the kinds themselves mypy gives Any.
        tensor, memref = (self.module.variable(f"_{kind}", f"_ty.{kind}Kind") for kind in ("Tensor", "MemRef"))
        return [taking(tensor, out.of("_ir.Value")), taking(memref, self._without_result())]

    def _without_result(self) -> str:
        return f"{self.op.stem}Operation" if "one_output" in self.op.traits else "None"

    def implementation(self) -> Variant:
        """The signature of a function that has overloads, which accepts all that they do."""
        taken = {each.name: self.module.annotator.taken(each) for each in (*self.op.fields, *self.op.mixed)}
        # A checker can't know that every Source and Container is an Operand.
        taken |= {each.name: "_b.object" for each in self.op.of("operand")}
        returned = f"_ir.Value[_ty.TensorKind] | {self._without_result()}" if self.flow.how == "output" else None
        return Variant(taken, returned or self.returned({}))

    def _with_bare_bodies(self, variants: list[Variant]) -> list[Variant]:
        """A body that may have no parameters needs a signature for that, and one for the first parameter's type."""
        for region in self.op.of("region"):
            if region.least_arguments == 0:
                typed = self._plain(replace(region, least_arguments=1), _Variables(self.module))
                variants = [
                    each._replace(taken={**each.taken, region.name: body})
                    for each in variants
                    for body in (typed, "_ty.NoParameters")
                ]
        return variants

    def _taken(self, variables: _Variables) -> dict[str, str]:
        """Every field's annotation, with those operands tied that must agree."""
        return {each.name: self._tied(each, variables) for each in (*self.op.fields, *self.op.mixed)}

    def _tied(self, field: Field, variables: _Variables) -> str:
        flow = self.flow
        if field.name in flow.parts:
            return self._container(field, UNREAD, variables)
        if _is_opaque(field) or field.name not in (*flow.elements, *flow.shapes):
            return self._plain(field, variables)
        if field.name in flow.types:
            return self._source(field, _ANY, variables)
        return self._operand(field, self._compared(field, variables).of("_ty.Operand"))

    def _compared(self, field: Field, variables: _Variables) -> Parts:
        """An operand's kinds, and the variables for what it shares with others."""
        flow, allowed = self.flow, scalars.bound(field.constraint)
        element = variables.element(flow.elements[field.name], allowed) if field.name in flow.elements else _ANY
        shape = variables.shape(flow.shapes[field.name]) if field.name in flow.shapes else _ANY
        return Parts(self._kinds(field), element, shape)

    def _container(self, whole: Field, out: Parts, variables: _Variables) -> str:
        part = self._compared(self.flow.parts[whole.name], variables)._replace(kind=_ANY)
        return subscript("_ty.Container", self._kinds(whole), part.of("_ir.Value"), out.element, out.shape)

    def _variant(self) -> Variant:
        flow, source, variables = self.flow, self.flow.source, _Variables(self.module)
        taken = self._taken(variables)
        given: dict[str, str] = {}
        if source is not None and flow.stated is None and _is_opaque(source):
            return Variant(taken, self.returned(given))
        if source is not None and flow.how == "same":
            given = dict.fromkeys((each.name for each in flow.results), self._same(source, taken, variables))
        elif source is not None and flow.how == "element":
            taken[source.name], out = self._element(source, flow.results[0])
            given[flow.results[0].name] = out.of("_ir.Value")
        elif source is not None and flow.how == "bool":
            given[flow.results[0].name] = self._comparison(source, taken, variables)
        if (stated := flow.stated) is not None:
            out = self._out(stated)
            if source is not None and flow.how == "members":
                taken[source.name] = self._operand(source, f"_ty.Member[{self._member()}]")
                out = out._replace(element=self._member())
            elif source is not None:
                taken[source.name] = self._lender(source, Parts(element=out.element), variables)
            taken[stated.name], given[stated.name] = out.of(self._statement()), out.of("_ir.Value")
        return Variant(taken, self.returned(given))

    def _statement(self) -> str:
        return "_ty.Annotation" if self.flow.source else "_ty.Stated"

    def _same(self, source: Field, taken: dict[str, str], variables: _Variables) -> str:
        """Let an operand give the result its type, which is returned."""
        flow, peers = self.flow, self._peers(source)
        is_tied_in_part = not peers and source.name in (*flow.parts, *flow.elements, *flow.shapes)
        if is_tied_in_part or value_kind(flow.results[0]):
            out = self._out(flow.results[0])
            kind = _ANY if value_kind(flow.results[0]) else out.kind
            taken[source.name] = self._lender(source, out._replace(kind=kind), variables)
            return out.of("_ir.Value")
        result = self.module.variable("_Given", _VALUE, "_ir.Value")
        if not peers:
            taken[source.name] = self._source(source, result, variables)
            return result
        # Given a number, the result falls back on the next operand.
        first = self.module.variable("_FirstGiven", _VALUE, result)
        taken[source.name] = self._source(source, first, variables, fallback=result)
        taken[peers[0].name] = self._source(peers[0], result, variables)
        return first

    def _comparison(self, source: Field, taken: dict[str, str], variables: _Variables) -> str:
        """Let the operands give the result their shape, and i1 for its element. The result is returned."""
        out, peers = self._out(self.flow.results[0]), self._peers(source)
        if not peers:
            taken[source.name] = self._source(source, out.of("_ty.Compared"), variables)
            return out.of("_ir.Value")
        first = out._replace(shape=self.module.variable("_FirstDims", default=out.shape))
        taken[source.name] = self._source(source, first.of("_ty.Compared"), variables, fallback=out.shape)
        taken[peers[0].name] = self._source(peers[0], out.of("_ty.Compared"), variables)
        return first.of("_ir.Value")

    def _lender(self, source: Field, out: Parts, variables: _Variables) -> str:
        """An operand of which these parts reach the result."""
        flow = self.flow
        if source.name in flow.types:
            return self._source(source, self._pattern(out), variables)
        if source.name in flow.parts:
            checked = self._container(source, out, variables)
        elif source.name in (*flow.elements, *flow.shapes):
            checked = self._compared(source, variables).of("_ir.Value")
        else:
            return self._allowed(source, variables, out)
        if out.kind != _ANY or source.name not in flow.parts:
            checked = f"_ty.Both[{checked}, {self._pattern(out)}]"
        return self._operand(source, checked)

    def returned(self, given: dict[str, str]) -> str:
        results = self.op.of("result")
        values = [given.get(each.name) or f"_ir.Value{value_kind(each)}" for each in results]
        if not results:
            return f"{self.op.stem}Operation"
        if all(each.arity in ("single", "optional") for each in results):
            typed = [
                value + " | None" * (each.arity == "optional") for value, each in zip(values, results, strict=True)
            ]
            return typed[0] if len(typed) == 1 else f"_b.tuple[{', '.join(typed)}]"
        return f"_b.tuple[{values[0] if len(set(values)) == 1 else '_ir.Value'}, ...]"

    # The builder and the view

    def setter(self, field: Field) -> Setter:
        flow, variables = self.flow, _Variables(self.module)
        if field is flow.stated and field.required:
            out = self._out(field)
            return Setter(out.of(self._statement()), parts=out._replace(element=_ANY) if flow.source else out)
        if field is flow.source and flow.how == "element":
            taken, out = self._element(field, flow.results[0])
            return Setter(taken, parts=out)
        if field is flow.source and flow.how == "bool":
            out = self._out(flow.results[0])
            return Setter(self._source(field, out.of("_ty.Compared"), variables, alone=True), parts=out)
        if field is flow.source and flow.how == "members":
            return Setter(self._operand(field, f"_ty.Member[{self._member()}]"), parts=Parts(element=self._member()))
        if field.role == "region":
            # A builder can't know how many arguments its other fields will give the body.
            return Setter(self.module.annotator.taken(field))
        carries = field is flow.source and flow.how != "outputs"
        if not carries and not any(field in group for group in self.same_states()):
            return Setter(self._plain(field, variables))
        own = Parts(_ANY, self.module.variable("_ElemOut"), self.module.variable("_DimsOut"))
        if field.arity != "single" and flow.how != "output":
            # The members of a list may differ in shape.
            own = own._replace(shape=_ANY)
        if field is self.op.kind_source:
            own = own._replace(kind=self.module.variable("_AnyKind", "_ir.Type"))
        reaching = UNREAD if not carries else Parts(element=own.element) if flow.stated else own
        return Setter(self._allowed(field, variables, own), own.of("_rt.Set"), reaching)

    def same_states(self) -> list[list[Field]]:
        """The groups of states that must hold one type. A comparison's source holds that of its result instead."""
        apart = self.flow.source if self.flow.how == "bool" else None
        operands = [each for each in self.op.states if each.role == "operand" and each.arity == "single"]
        candidates = [each for each in operands if each.name in self.flow.shapes and each is not apart]
        groups = ([each for each in candidates if each.name in group] for group in self.op.same_types)
        return [group for group in groups if len(group) > 1]

    def view_parameters(self) -> Parts | None:
        """The view's type parameters, with a fixed kind in the place of the first. None if it has none."""
        results = self.op.of("result")
        if "one_output" in self.op.traits:
            kind = "_ty.TensorKind"
        elif self.op.sole_result is None or not (self.flow.results or self.flow.stated or self.op.kind_source):
            return None
        else:
            kind = value_kind(results[0])[1:-1] or self.module.variable("_AnyKind_co", "_ir.Type", covariant=True)
        return Parts(kind, self.module.variable("_ElemOut"), self.module.variable("_DimsOut"))

    @cached_property
    def built_parts(self) -> Parts:
        """The builder's type parameters after its states: the parts of the result that required setters give."""
        if self.view_parameters() is None:
            return UNREAD
        given = [self.setter(each).parts for each in (self.flow.source, self.flow.stated) if each and each.required]
        kind, element, shape = (any(each[part] != _ANY for each in given) for part in range(3))
        variable = self.module.variable
        return Parts(
            variable("_BuiltKind", "_ir.Type", covariant=True) if kind and self._has_kind else _ANY,
            variable("_BuiltElement") if element else _ANY,
            variable("_BuiltShape") if shape else _ANY,
        )

    @property
    def _has_kind(self) -> bool:
        """Whether the view has a parameter for its result's kind."""
        return self.flow.how != "output" and not value_kind(self.op.of("result")[0])

    def built_view(self, view: str) -> str:
        """What `build()` returns."""
        return view if self.built_parts == UNREAD else subscript(view, *self.built_parts[not self._has_kind :])
