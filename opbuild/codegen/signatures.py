"""The annotations of one op's function, setters and view, with the type variables that carry its flow."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opbuild.codegen import scalars
from opbuild.codegen.annotations import kind_words, repeated, value_kind
from opbuild.codegen.declarations import Declarations
from opbuild.codegen.flow import Flow
from opbuild.codegen.model import Field, Op

_ANY = "_t.Any"
_OVERLOADED = ("output", "outputs")


class Parts(NamedTuple):
    """The parameters of a value's static type."""

    kind: str = _ANY
    element: str = _ANY
    shape: str = _ANY

    def of(self, generic: str) -> str:
        return subscript(generic, *self)


class Variant(NamedTuple):
    """One signature of a function."""

    taken: dict[str, str]
    """The annotations, by field."""
    returned: str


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

    def element(self, group: str, bound: tuple[str, ...]) -> str:
        return self._numbered(("element", group), "Or".join(bound) or "Elem", self.module.element_bound(bound))

    def shape(self, group: str) -> str:
        return self._numbered(("shape", group), "Dims", None)

    def rest(self) -> str:
        self._counts["Rest"] += 1
        return self.module.parameters(f"Rest{self._suffix('Rest')}")

    def _numbered(self, key: tuple[str, str], stem: str, bound: str | None) -> str:
        if key not in self._names:
            self._counts[stem] += 1
            self._names[key] = self.module.variable(f"{stem}{self._suffix(stem)}", bound)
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
            bound = self._bound(field)
            # One variable would tie the members of a list to each other.
            ties = field.arity != "single" and len(scalars.allowed(field.constraint)) > 1
            element = variables.element(field.name, bound) if bound and not ties else _ANY
            return self._operand(field, Parts(self._kinds(field), element).of("_rt.Operand"))
        if field.role == "region" and field.least_arguments:
            return f"_rt.Body{min(field.least_arguments, 2)}[{_ANY}, {variables.rest()}]"
        return self.module.annotator.taken(field)

    def _bound(self, operand: Field) -> tuple[str, ...]:
        """The elements that a checker allows.

        Ops such as `tosa.add` and `tosa.logical_and` share tables and variables in users' code, which mypy allows only
        if they take the same elements. So the kinds alone decide, but for a condition or a mask.
        """
        exact = scalars.bound(operand.constraint)
        is_elementwise = self.op.of("result") and len({self._kinds(each) for each in self.op.of("operand")}) == 1
        return exact if exact == ("I1",) and not is_elementwise else scalars.bound_by_kinds(operand.constraint)

    def _operand(self, field: Field, one: str) -> str:
        if field.name in self.flow.numbers:
            allowed = scalars.allowed(field.constraint)
            whole = allowed and set(allowed).isdisjoint(scalars.SCALARS["float"])
            one += " | _rt.Integer" if whole else " | _rt.Number"
        return repeated(one.replace("_rt.Operand[_rt.IndexKind] | _rt.Integer", "_rt.IndexLike"), field, "_t.Sequence")

    def _kinds(self, field: Field) -> str:
        return self.module.kinds(kind_words(field.constraint)) or _ANY

    def _kind_variable(self, field: Field) -> str:
        return self.module.kind_variable(kind_words(field.constraint))

    def _out(self, field: Field) -> Parts:
        """The variables that reach a result, whose kind is fixed if its constraint allows only one.

        They have no bounds. Given a plain type, mypy solves them from where the result goes, which may allow more.
        """
        kind = value_kind(field)[1:-1] or self.module.variable("AnyKind", "_ir.Type")
        return Parts(kind, self.module.variable("ElemOut"), self.module.variable("DimsOut"))

    def _element(self, whole: Field, result: Field) -> tuple[str, Parts]:
        """An operand whose element is the result."""
        out = self._out(result)
        spare = self.module.variable("Elem"), self.module.variable("Dims")
        return subscript("_rt.Container", self._kinds(whole), out.of("_ir.Value"), *spare), out

    def _comparand(self, operand: Field, variables: _Variables) -> tuple[str, Parts]:
        """An operand of a comparison, and the result."""
        element, shape = self._compared(operand, variables)
        out = self._out(self.flow.results[0])._replace(shape=shape)
        return self._operand(operand, subscript("_rt.Comparand", self._kinds(operand), *out[:2], element, shape)), out

    def _members(self, source: Field) -> str:
        return self._operand(source, f"_rt.Member[{self.module.variable('Member', '_ir.Value')}]")

    # The function

    def variants(self) -> list[Variant]:
        """The function's signatures, of which the first that fits a call counts."""
        op, flow, source = self.op, self.flow, self.flow.source
        if source is None or flow.how not in _OVERLOADED:
            return self._with_bare_bodies([self._variant()])
        out = Parts("_rt.TensorKind", self.module.variable("ElemOut"), self.module.variable("DimsOut"))

        def taking(kind: str, returned: str) -> Variant:
            output = repeated(out._replace(kind=kind).of("_rt.Operand"), source, "_t.Sequence")
            return Variant({**self._taken(_Variables(self.module)), source.name: output}, returned)

        if flow.how == "outputs":
            alike = taking(self._kinds(source), f"_b.tuple[{out.of('_ir.Value')}, ...]")
            return self._with_bare_bodies([alike, self._variant()])
        # With type variables a plain value takes the first overload; with the kinds themselves mypy gives Any.
        view, variable = f"{op.stem}Operation", self.module.kind_variable
        return [taking(variable(["Tensor"]), out.of("_ir.Value")), taking(variable(["MemRef"]), view)]

    def implementation(self) -> Variant:
        """The signature of a function that has overloads, which accepts all that they do."""
        taken = {each.name: self.module.annotator.taken(each) for each in (*self.op.fields, *self.op.mixed)}
        for each in self.op.of("operand"):
            # A checker can't know that every Source and Container is an Operand.
            wider = each.name in self.flow.parts or (each is self.flow.source and self.flow.how not in _OVERLOADED)
            taken[each.name] = (
                "_b.object" if wider else self._operand(each, subscript("_rt.Operand", self._kinds(each)))
            )
        returned = f"_ir.Value[_rt.TensorKind] | {self.op.stem}Operation" if self.flow.how == "output" else None
        return Variant(taken, returned or self.returned({}))

    def _with_bare_bodies(self, variants: list[Variant]) -> list[Variant]:
        """A body that may have no parameters needs a signature for that, and one for the first parameter's type."""
        for region in self.op.of("region"):
            if region.least_arguments == 0:
                typed = self._plain(replace(region, least_arguments=1), _Variables(self.module))
                variants = [
                    each._replace(taken={**each.taken, region.name: body})
                    for each in variants
                    for body in (typed, "_rt.NoParameters")
                ]
        return variants

    def _taken(self, variables: _Variables) -> dict[str, str]:
        """Every field's annotation, with those operands tied that must agree."""
        taken = {}
        for each in (*self.op.fields, *self.op.mixed):
            if each.name in self.flow.parts:
                taken[each.name] = self._container(each, Parts(self._kinds(each)), variables)
            elif each.name in (*self.flow.elements, *self.flow.shapes) and not _is_opaque(each):
                compared = Parts(self._kinds(each), *self._compared(each, variables))
                taken[each.name] = self._operand(each, compared.of("_rt.Operand"))
            else:
                taken[each.name] = self._plain(each, variables)
        return taken

    def _compared(self, field: Field, variables: _Variables) -> tuple[str, str]:
        element, shape = (groups.get(field.name, field.name) for groups in (self.flow.elements, self.flow.shapes))
        # The members of a list may differ in shape.
        free = field.arity in ("variadic", "segments") and field.name not in self.flow.shapes
        return variables.element(element, self._bound(field)), _ANY if free else variables.shape(shape)

    def _container(self, whole: Field, own: Parts, variables: _Variables) -> str:
        part = Parts(_ANY, *self._compared(self.flow.parts[whole.name], variables))
        return subscript("_rt.Container", own.kind, part.of("_ir.Value"), own.element, own.shape)

    def _variant(self) -> Variant:
        flow, source, variables = self.flow, self.flow.source, _Variables(self.module)
        taken = self._taken(variables)
        given: dict[str, Parts] = {}
        if source is not None and flow.stated is None and _is_opaque(source):
            return Variant(taken, self.returned(given))
        if source is not None and flow.how == "same":
            taken[source.name], out = self._source(source, taken, variables, source is self.op.kind_source)
            for result in flow.results:
                given[result.name] = out._replace(kind=value_kind(result)[1:-1] or out.kind)
        elif source is not None and flow.how == "element":
            taken[source.name], given[flow.results[0].name] = self._element(source, flow.results[0])
        elif source is not None and flow.how == "bool" and len(self.op.of("operand")) == 1:
            # With the operand that `math.exp` has, `math.isnan` can share a list or a variable with it.
            taken[source.name], out = self._source(source, taken, variables, True)
            given[flow.results[0].name] = Parts(value_kind(flow.results[0])[1:-1] or _ANY, shape=out.shape)
        elif source is not None and flow.how == "bool":
            for each in (source, *self._peers(source)):
                taken[each.name], given[flow.results[0].name] = self._comparand(each, variables)
        if (stated := flow.stated) is not None:
            out = self._out(stated)
            if source is not None and flow.how == "members":
                taken[source.name] = self._members(source)
                out = out._replace(element=self.module.variable("Member", "_ir.Value"))
            elif (converted := self._converted()) is not None:
                taken[converted.name] = self._convertible(converted, out.element if source else _ANY)
            elif source is not None:
                taken[source.name] = self._lender(source, out.element, variables)
            taken[stated.name], given[stated.name] = out.of("_rt.Stated"), out
        return Variant(taken, self.returned(given))

    def _converted(self) -> Field | None:
        """The only operand of an op that has no body."""
        operands = self.op.of("operand")
        is_sole = len(operands) == 1 and operands[0].arity == "single" and not operands[0].constraint.fixed
        return operands[0] if is_sole and not self.op.of("region") else None

    def _convertible(self, operand: Field, element: str) -> str:
        """With no bounded variable, so that mypy can join two conversions in a list or a dict."""
        if bound := self.module.element_bound(self._bound(operand)):
            return self._operand(operand, subscript("_rt.Container", self._kinds(operand), bound, element))
        return self._operand(operand, subscript("_rt.Operand", self._kinds(operand), element))

    def _lender(self, source: Field, element: str, variables: _Variables) -> str:
        """An operand whose element alone reaches the result."""
        kinds, (same_element, shape) = self._kinds(source), self._compared(source, variables)
        if source.name not in self.flow.elements:
            return self._operand(source, subscript("_rt.Operand", kinds, element, shape))
        return self._operand(source, subscript("_rt.Source", kinds, same_element, shape, kinds, element, shape))

    def _source(self, source: Field, taken: dict[str, str], variables: _Variables, kind: bool) -> tuple[str, Parts]:
        """An operand whose whole type reaches the result, and the variables that it does so by."""
        kinds = self._kind_variable(source) if kind else self._kinds(source)
        out = Parts(kinds if kind else _ANY, self.module.variable("ElemOut"), self.module.variable("DimsOut"))
        if source.name in self.flow.parts:
            return self._container(source, out._replace(kind=kinds), variables), out
        same = Parts(kinds, *self._compared(source, variables))
        peers = self._peers(source)
        if source.name not in self.flow.numbers or not peers:
            return self._operand(source, subscript("_rt.Source", *same, kinds, *out[1:])), out
        # Given a number, the result's variables fall back on those of the other operands.
        out = Parts(self.module.fallback(kinds) if kind else _ANY, *map(self.module.fallback, same[1:]))
        for peer in peers if kind else ():
            if self._kinds(peer) == self._kinds(source):
                taken[peer.name] = self._operand(peer, same.of("_rt.Operand"))
        return self._operand(source, subscript("_rt.Source", *same, out.kind if kind else kinds, *out[1:])), out

    def _peers(self, source: Field) -> list[Field]:
        """The other operands of its type."""
        peers = self.op.of("operand")
        for groups in (self.flow.elements, self.flow.shapes):
            peers = [each for each in peers if each.name in groups and groups[each.name] == groups.get(source.name)]
        return [each for each in peers if each is not source]

    def returned(self, given: dict[str, Parts]) -> str:
        results = self.op.of("result")
        values = [
            given[each.name].of("_ir.Value") if each.name in given else f"_ir.Value{value_kind(each)}"
            for each in results
        ]
        if not results:
            return f"{self.op.stem}Operation"
        if all(each.arity in ("single", "optional") for each in results):
            typed = [
                value + " | None" * (each.arity == "optional") for value, each in zip(values, results, strict=True)
            ]
            return typed[0] if len(typed) == 1 else f"_b.tuple[{', '.join(typed)}]"
        return f"_b.tuple[{values[0] if len(set(values)) == 1 else '_ir.Value'}, ...]"

    # The builder and the view

    def setter(self, field: Field) -> tuple[str, str]:
        """What a setter takes, and the state that it gives."""
        flow, variables = self.flow, _Variables(self.module)
        if field is flow.stated and field.required:
            out = self._out(field)
            return out.of("_rt.Stated"), self._state(out, not value_kind(field))
        if field is flow.source and flow.how == "element":
            taken, out = self._element(field, flow.results[0])
            return taken, self._state(out, not value_kind(flow.results[0]))
        if field is flow.source and flow.how == "bool":
            taken, out = self._comparand(field, variables)
            return taken, out.of("_rt.Set")
        if field is flow.source and flow.how == "members":
            return self._members(field), Parts(element=self.module.variable("Member", "_ir.Value")).of("_rt.Set")
        if field.role == "region":
            # A builder can't know how many arguments its other fields will give the body.
            return self.module.annotator.taken(field), "_rt.Set"
        carries = field is flow.source and flow.how != "outputs"
        if not carries and not any(field in group for group in self.same_states()):
            return self._plain(field, variables), "_rt.Set"
        gives_kind = field is self.op.kind_source
        kind = self._kind_variable(field) if gives_kind else self._kinds(field)
        own = Parts(kind, *self._compared(field, variables))
        if flow.how == "output":
            own = own._replace(shape=variables.shape(field.name))
        return self._operand(field, own.of("_rt.Operand")), self._state(own, gives_kind)

    def _state(self, parts: Parts, with_kind: bool) -> str:
        return (parts if with_kind else parts._replace(kind=_ANY)).of("_rt.Set")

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
        if self.flow.how == "output":
            kind = "_rt.TensorKind"
        elif self.op.sole_result is None or not (self.flow.results or self.flow.stated or self.op.kind_source):
            return None
        else:
            kind = value_kind(results[0])[1:-1] or self.module.variable("AnyKind_co", "_ir.Type", covariant=True)
        return Parts(kind, self.module.variable("ElemOut"), self.module.variable("DimsOut"))

    def build(self) -> tuple[dict[str, str], tuple[str, ...]]:
        """The states that `build()` reads, and the arguments of the view that it returns."""
        flow, parameters = self.flow, self.view_parameters()
        if parameters is None:
            return {}, ()
        has_kind = flow.how != "output" and not value_kind(self.op.of("result")[0])
        out = parameters._replace(kind=self.module.variable("AnyKind", "_ir.Type") if has_kind else _ANY)
        states = {}
        if flow.stated is not None and flow.stated.required:
            states[flow.stated.name] = out._replace(element=_ANY) if flow.source else out
        if flow.source is not None and flow.source.required:
            states[flow.source.name] = Parts(element=out.element) if flow.stated else out
        read = [part if any(part in state for state in states.values()) else _ANY for part in out]
        return {name: state.of("_rt.Set") for name, state in states.items()}, tuple(read[not has_kind :])
