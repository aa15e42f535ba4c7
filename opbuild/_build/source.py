"""Writes the function that takes one op's arguments to its operands, attributes and result types.

It has the steps that this op needs, in a straight line. It takes the usual arguments itself, and leaves any other, and
every refusal, to `_ops/arguments.py`. A field's argument is `a<slot>`, and its type, or list of types, `t<slot>`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from textwrap import indent

from opbuild._build import checks, inference, storage
from opbuild._build.site import IS_KNOWN
from opbuild._host.bindings import ir
from opbuild._ops import arguments
from opbuild._ops.draft import INFER, Draft, UnknownField, parameters_of
from opbuild._ops.fields import AttributeField, Field, MixedField, OperandField, TypedField
from opbuild._ops.rules import Rules
from opbuild._ops.spec import Spec

_RESULT = "t{n} = None if a{n} is None or a{n} is INFER else take.result(spec, field{n}, a{n}, checked)\n"
_ANY_OPERAND = "(a{n},), (t{n},) = take.operands(spec, field{n}, a{n}, place, attributes)\n"
_ANY_OPERANDS = "a{n}, t{n} = take.operands(spec, field{n}, a{n}, place, attributes)\n"
_OPERAND = f"""\
if not ({IS_KNOWN.format("a{n}")} and (type(t{{n}} := a{{n}}.type) in classes{{n}} or allows{{n}}(t{{n}}))):
    {_ANY_OPERAND}"""
# What is no list is tried as a list of None, which goes the long way.
_OPERANDS = f"""\
t{{n}} = []
for each in a{{n}} if type(a{{n}}) in LISTS else (None,):
    if not ({IS_KNOWN.format("each")} and (type(given := each.type) in classes{{n}} or allows{{n}}(given))):
        {_ANY_OPERANDS}\
        break
    t{{n}}.append(given)
"""
_ATTRIBUTE = "a{n} = take.attribute(spec, field{n}, a{n}, place, attributes, checked{stated})\n"
# A list of integers is checked in full only when its attribute is first made.
_INTEGERS = f"""\
if type(a{{n}}) in LISTS and are_ints(map(type, a{{n}})) and (
    found := made.get(key := (field{{n}}, *a{{n}})) or take.integers(field{{n}}, a{{n}}, key, place)
):
    a{{n}}, attributes[{{key!r}}] = [*a{{n}}], found
else:
    {_ATTRIBUTE}"""
_GROUPS = f"""\
if type(a{{n}}) in LISTS and are_lists(map(type, a{{n}})) and are_ints(map(type, chain(a{{n}}))) and (
    found := made.get(key := (field{{n}}, *map(tuple, a{{n}}))) or take.integers(field{{n}}, a{{n}}, key, place)
):
    a{{n}}, attributes[{{key!r}}] = [*map(list, a{{n}})], found
else:
    {_ATTRIBUTE}"""
_ANY_MIXED = "a{d}, t{d}, a{s} = take.mixed(spec, field{n}, a{n}, a{d}, a{s}, place, attributes)\n"
_MIXED = f"""\
if a{{d}} is a{{s}} is None and type(a{{n}}) in LISTS and are_ints(map(type, a{{n}})) and (
    found := made.get(key := (field{{n}}, *a{{n}})) or take.integers(field{{n}}, a{{n}}, key, place)
):
    a{{d}} = t{{d}} = []
    a{{s}}, attributes[{{key!r}}] = [*a{{n}}], found
else:
    {_ANY_MIXED}"""
_SEGMENTS = "attributes[{key!r}] = made.get(key := ({sizes},)) or made.keep(key, segments([*key]))\n"


def _if(condition: str, body: str) -> str:
    return f"if {condition}:\n{indent(body, '    ')}"


def _is_list(field: Field) -> bool:
    return field.arity in ("variadic", "segments")


class Source:
    """`text` defines `convert`, given `names`. It gives a Draft as well if `with_draft`, and else None."""

    def __init__(self, spec: Spec, rules: Rules, with_draft: bool) -> None:
        self.spec, self.rules = spec, rules
        self.names: dict[str, object] = dict(_NAMES, spec=spec, rules=rules, stored=set())
        unconditional = [rule for rule in rules.checks if not hasattr(rule, "only_for")]
        needed = [*unconditional, *filter(None, [rules.result_types, rules.checked_result])]
        self.has_draft = with_draft or bool(rules.completes) or any(parameters_of(rule) is None for rule in needed)
        """Whether there is a Draft for all the rules. If not, one is made only where it is found to be needed."""
        body = "".join([*self._arguments(), *self._checks(), *self._results()])
        ending = f"return operands, attributes, results, {'draft' if with_draft else None}\n"
        self.text = f"def convert(arguments, place, checked):\n{indent(body + ending, '    ')}"

    def _name(self, function: Callable[..., object]) -> str:
        own = getattr(function, "__name__", "").strip("_")
        self.names[name := f"{own if own.isidentifier() else 'rule'}_{len(self.names)}"] = function
        return name

    # Arguments

    def _arguments(self) -> Iterator[str]:
        spec = self.spec
        yield f"{', '.join(f'a{field.slot}' for field in spec.flat)}, = arguments\n"
        yield "attributes, known, made = {}, place.known, place.made\n"
        for field in spec.flat:
            self.names[f"field{field.slot}"] = field
            if isinstance(field, TypedField):
                self.names[f"classes{field.slot}"] = field.constraint.classes
                self.names[f"allows{field.slot}"] = field.constraint.allows
        yield from (_RESULT.format(n=field.slot) for field in spec.results)
        shorthands = {mixed.dynamic: mixed for mixed in spec.mixed}
        for operand in spec.operands:
            yield f"# {operand.name!a}\n"
            yield self._mixed(shorthands[operand]) if operand in shorthands else self._operand(operand)
        for attribute in spec.attributes:
            if not any(attribute is mixed.static for mixed in spec.mixed):
                yield f"# {attribute.name!a}\n{self._attribute(attribute)}"
        yield _if(
            f"a{spec.discardable_slot} is not None", f"take.discardable(spec, a{spec.discardable_slot}, attributes)\n"
        )
        spread = {"single": "a{0}", "optional": "*(() if a{0} is None else (a{0},))"}
        listed = (spread.get(self._arity(field), "*a{0}").format(field.slot) for field in spec.operands)
        yield f"operands = [{', '.join(listed)}]\n"

    def _arity(self, field: Field) -> str:
        return "optional" if field.arity == "single" and not self._is_certain(field) else field.arity

    def _is_certain(self, field: Field) -> bool:
        """Whether an operand has been given, if the steps get past it. A rule may yet fill a shorthand's."""
        return isinstance(field, OperandField) and field.required and len(self.spec.rivals[field.slot]) == 1

    def _operand(self, field: OperandField) -> str:
        n, is_usual = field.slot, type(field) is OperandField and not field.differs_on and field.arity != "segments"
        usual, general = (_OPERANDS, _ANY_OPERANDS) if _is_list(field) else (_OPERAND, _ANY_OPERAND)
        text = (usual if is_usual else general).format(n=n)
        if self._is_certain(field):
            return text
        return f"{_if(f'a{n} is not None', text)}else:\n    a{n}, t{n} = {'()' if _is_list(field) else None}, None\n"

    def _mixed(self, field: MixedField) -> str:
        n, d, s, text = field.slot, field.dynamic.slot, field.static.slot, ""
        if (default := self.rules.defaults.get(field.name)) is not None:
            text = _if(f"a{n} is a{d} is a{s} is None", f"a{n} = {self._from_locals(default)}\n")
        return text + (_ANY_MIXED if field.differs_in_part else _MIXED).format(n=n, d=d, s=s, key=field.static.key)

    def _attribute(self, field: AttributeField) -> str:
        template, stated = _ATTRIBUTE, ""
        if field.is_tied:
            typed = (each for each in (*self.spec.results, *self.spec.operands))
            first = {each.name: f"(t{each.slot} or [None])[0]" if _is_list(each) else f"t{each.slot}" for each in typed}
            stated = f", {{{', '.join(f'{name!r}: {type}' for name, type in first.items())}}}"
        elif field.integral and field.form[0] != "int" and not field.differs_on:
            template = _GROUPS if field.form[1] == ("array", ("int", "i64")) else _INTEGERS
        return _if(f"a{field.slot} is not None", template.format(n=field.slot, key=field.key, stated=stated))

    # Rules

    def _draft(self) -> str:
        """What makes a Draft, unless there is one already."""
        return "" if self.has_draft else self._new_draft()

    def _new_draft(self) -> str:
        spec = self.spec
        types = ", ".join(f"{field.name!r}: t{field.slot}" for field in (*spec.results, *spec.operands))
        values = ", ".join(f"{field.name!r}: a{field.slot}" for field in (*spec.attributes, *spec.mixed))
        return f"draft = Draft(spec, place, operands, attributes, {{{types}}}, {{{values}}})\n"

    def _from_locals(self, rule: Callable[..., object]) -> str:
        values = ["spec.name"]
        for name in parameters_of(rule) or ():
            if (field := self.spec.by_name.get(name)) is None:
                return f"{self._name(checks.lacks)}(spec, {name!r})"
            plain = f"t{field.slot}" if isinstance(field, TypedField) else f"a{field.slot}"
            values.append(f"{plain} or []" if isinstance(field, OperandField) and _is_list(field) else plain)
        return f"{self._name(rule)}({', '.join(values)})"

    def _call(self, rule: Callable[..., object]) -> str:
        if parameters_of(rule) is None:
            return f"{self._name(rule)}(draft)"
        return f"draft.apply({self._name(rule)})" if self.rules.completes else self._from_locals(rule)

    def _checks(self) -> Iterator[str]:
        spec, typed = self.spec, (*self.spec.results, *self.spec.operands)
        yield f"registered = spec in place.registered or {self._name(checks.registered)}(spec, place)\n"
        yield self._new_draft() if self.has_draft else ""
        yield from (f"{self._call(complete)}\n" for complete in self.rules.completes)
        unsure = [each for each in (*spec.operands, *spec.attributes) if each.required and not self._is_certain(each)]
        if absent := " or ".join(
            f"{'t' if isinstance(each, TypedField) else 'a'}{each.slot} is None" for each in unsure
        ):
            yield _if(absent, f"{self._draft()}{self._name(checks.required)}(draft)\n")
        for trait, role in (("same_variadic_operands", "operands"), ("same_variadic_results", "results")):
            if trait in spec.traits:
                yield f"{self._draft()}{self._name(checks.equal_shares)}(draft, spec.{role})\n"
        for check in self.rules.checks:
            text = f"try:\n    {self._call(check)}\nexcept UnknownField:\n    pass\n"
            if (only_for := getattr(check, "only_for", None)) is None:
                yield text
            elif typed:
                name, having = self._name(only_for[0]), only_for[1]
                test = f"type({{0}}) is {name}" + f" and {{0}}.{having} is not None" * bool(having)
                tests = (
                    f"{name} in map(type, t{each.slot} or ())" if _is_list(each) else test.format(f"t{each.slot}")
                    for each in typed
                )
                yield _if(" or ".join(tests), self._draft() + text)
        if spec.same_types:
            first = spec.operands[0] if spec.operands else None
            is_given = (
                "False" if first is None else f"t{first.slot}" if _is_list(first) else f"t{first.slot} is not None"
            )
            yield _if(
                f"not (registered and {is_given})",
                f"{self._draft()}{self._name(checks.same_types)}(draft, registered)\n",
            )
        stores = f"{self._name(storage.check)}(spec, attributes, arguments, registered, stored)\n"
        yield _if(f"attributes and (a{spec.discardable_slot} or not stored.issuperset(attributes))", stores)
        if spec.layout.has_segments:
            yield _SEGMENTS.format(key="operandSegmentSizes", sizes=self._sizes(spec.layout.operands))
        if spec.layout.is_foreign:
            yield _if("registered", f"{self._name(storage.fit_to_version)}(spec, attributes)\n")

    def _sizes(self, fields: Sequence[Field]) -> str:
        def size(field: Field) -> str:
            if field not in self.spec.operands:
                return "0"
            return {"single": "1", "optional": "int(a{0} is not None)"}.get(self._arity(field), "len(a{0})")

        return ", ".join(size(field).format(getattr(field, "slot", 0)) for field in fields)

    def _results(self) -> Iterator[str]:
        spec, rules = self.spec, self.rules
        general = f"{self._draft()}results = {self._name(inference.find)}(draft, rules)\n"
        peers = [
            field for field in spec.operands if spec.sole_result and field.name in spec.peers[spec.results[0].name]
        ]
        if not spec.results:
            yield "results = []\n"
        elif self.has_draft or not spec.sole_result or rules.results_from_body:
            yield general
        else:
            # A stated type wins. Any other must suit the result, and the general way says why one doesn't.
            unsuited = _if("type(results[0]) not in classes0 and not allows0(results[0])", general)
            if rules.checked_result:
                yield f"results = {self._call(rules.checked_result)}\n"
                inferred = unsuited
            elif rules.result_types:
                inferred = (
                    f"results = [*{self._call(rules.result_types)}]\n{_if('len(results) != 1', general)}el{unsuited}"
                )
            elif peers and all(self._arity(each) == "single" for each in peers) and inference.is_derived(spec):
                same = " == ".join(f"t{each.slot}" for each in peers)
                unequal = _if(f"not {same}", general) + "el" if len(peers) > 1 else ""
                inferred = f"results = [t{peers[0].slot}]\n{unequal}{unsuited}"
            else:
                inferred = general
            yield f"if t0 is not None:\n    results = [t0]\nelse:\n{indent(inferred, '    ')}"


_NAMES: dict[str, object] = {
    "__name__": __name__,
    "take": arguments,
    "Draft": Draft,
    "UnknownField": UnknownField,
    "INFER": INFER,
    "LISTS": (list, tuple),
    "are_lists": {list, tuple}.issuperset,
    "are_ints": {int}.issuperset,
    "chain": chain.from_iterable,
    "segments": ir.DenseI32ArrayAttr.get,
}
