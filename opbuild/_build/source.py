"""Writes the lines that take one op's arguments to its `operands`, `attributes` and `results`.

They take the usual arguments themselves, and leave any other, and every refusal, to `_ops/arguments.py`. A field's
argument is `a<slot>`, what that stands for `v<slot>`, and its type, or list of types, `t<slot>`. They loop where `map`
or `all` would be shorter, since that is several times quicker on short lists.
"""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterator, Sequence
from textwrap import indent
from types import FunctionType
from typing import cast

from opbuild._build import checks, inference, storage
from opbuild._build.site import IS_KNOWN
from opbuild._host.bindings import ir
from opbuild._ops import arguments
from opbuild._ops.draft import INFER, Draft, UnknownField, parameters_of
from opbuild._ops.fields import AttributeField, Field, MixedField, OperandField, TypedField
from opbuild._ops.rules import Rules
from opbuild._ops.spec import Spec

_ANY_RESULT = "take.result(spec, field{n}, a{n}, checked)"
_RESULT = f"a{{n}} if (checked or type(a{{n}}) in classes{{n}}) and a{{n}}.context is place.context else {_ANY_RESULT}"
_ANY_OPERAND = "(v{n},), (t{n},) = take.operands(spec, field{n}, a{n}, place, attributes)\n"
_ANY_OPERANDS = "v{n}, t{n} = take.operands(spec, field{n}, a{n}, place, attributes)\n"
_OPERAND = f"""\
if {IS_KNOWN.format("a{n}")} and (type(t{{n}} := a{{n}}.type) in classes{{n}} or checked or allows{{n}}(t{{n}})):
    v{{n}} = a{{n}}
else:
    {_ANY_OPERAND}"""
# What is no list is tried as a list of None, which goes the long way.
_OPERANDS = f"""\
v{{n}}, t{{n}} = a{{n}}, []
for each in a{{n}} if type(a{{n}}) in LISTS else (None,):
    if not ({IS_KNOWN.format("each")} and (type(given := each.type) in classes{{n}} or checked or allows{{n}}(given))):
        {_ANY_OPERANDS}\
        break
    t{{n}}.append(given)
"""
_ATTRIBUTE = "v{n} = take.attribute(spec, field{n}, a{n}, place, attributes, checked{stated})\n"
_ANY_MIXED = "v{d}, t{d}, v{s} = take.mixed(spec, field{n}, a{n}, a{d}, a{s}, place, attributes)\n"
# A list of integers is checked in full only when its attribute is first made.
_INTEGERS = """\
found = None
for each in a{n} if {alone}type(a{n}) in LISTS else (None,):
    if type(each) is not int:
        break
else:
    if (found := made.get(key := (codec{s}, *a{n}))) is None:
        found = take.integers(field{s}, a{n}, key, place)
if found is not None:
    v{s}, attributes[{key!r}] = [*a{n}], found
"""
_SEGMENTS = """\
if (found := made.get(key := ({sizes},))) is None:
    found = made.keep(key, segments([*key]))
attributes["operandSegmentSizes"] = found
"""


def _if(condition: str, body: str) -> str:
    return f"if {condition}:\n{indent(body, '    ')}"


def _else(body: str) -> str:
    return f"else:\n{indent(body, '    ')}"


def _is_list(field: Field) -> bool:
    return field.arity in ("variadic", "segments")


def _plain(field: Field) -> str:
    """The variable that has what a rule gets for a field."""
    return f"{'t' if isinstance(field, TypedField) else 'a' if isinstance(field, MixedField) else 'v'}{field.slot}"


class Source:
    """The lines of `operands`, which may raise Incomplete, and the `others`, which make `draft` if `with_draft`."""

    def __init__(self, spec: Spec, rules: Rules, with_draft: bool) -> None:
        self.spec, self.rules = spec, rules
        self.names: dict[str, object] = dict(_NAMES, spec=spec, name=spec.name, rules=rules, stored=set())
        unconditional = [rule for rule in rules.checks if not hasattr(rule, "only_for")]
        needed = [*unconditional, *filter(None, [rules.result_types, rules.checked_result])]
        self.has_draft = with_draft or bool(rules.completes) or any(parameters_of(rule) is None for rule in needed)
        """Whether there is a Draft for all the rules. If not, one is made only where it is found to be needed."""
        self.tied = [
            field for field in spec.operands if spec.sole_result and field.name in spec.peers[spec.results[0].name]
        ]
        """The operands that have the result's type."""
        self.has_alike = bool(self.tied) and all(self._arity(each) == "single" for each in self.tied)
        """Whether `alike` says that they, and any stated result, are in fact of one type."""
        self.operands = "".join(self._operands())
        self.others = "".join([*self._attributes(), *self._checks(), *self._results()])

    def compile(self, name: str, parameters: str, body: str, /, **names: object) -> FunctionType:
        text, path = f"def {name}({parameters}):\n{indent(body, '    ')}", f"<{name} of {self.spec.name!a}>"
        # Tracebacks, debuggers and `inspect.getsource` find it there.
        linecache.cache[path] = len(text), None, text.splitlines(keepends=True), path
        self.names |= names
        exec(compile(text, path, "exec"), self.names)
        return cast("FunctionType", self.names[name])

    def _name(self, function: Callable[..., object]) -> str:
        own = getattr(function, "__name__", "").strip("_")
        self.names[name := f"{own if own.isidentifier() else 'rule'}_{len(self.names)}"] = function
        return name

    # Arguments

    def _operands(self) -> Iterator[str]:
        spec = self.spec
        yield "attributes, scope, made = {}, place.scope, place.made\n"
        for field in spec.flat:
            self.names[f"field{field.slot}"] = field
            if isinstance(field, TypedField):
                self.names[f"classes{field.slot}"] = field.constraint.classes
                self.names[f"allows{field.slot}"] = field.constraint.allows
        for result in spec.results:
            n, template = result.slot, _ANY_RESULT if _is_list(result) or result.differs_on else _RESULT
            yield f"t{n} = None if a{n} is None or a{n} is INFER else {template.format(n=n)}\n"
        shorthands = {mixed.dynamic: mixed for mixed in spec.mixed}
        for operand in spec.operands:
            yield f"# {operand.name!a}\n"
            yield self._mixed(shorthands[operand]) if operand in shorthands else self._operand(operand)
        spread = {"single": "v{0}", "optional": "*(() if v{0} is None else (v{0},))"}
        listed = (spread.get(self._arity(field), "*v{0}").format(field.slot) for field in spec.operands)
        yield f"operands = [{', '.join(listed)}]\n"

    def _attributes(self) -> Iterator[str]:
        spec, rest = self.spec, self.spec.discardable_slot
        for field in spec.attributes:
            if not any(field is mixed.static for mixed in spec.mixed):
                yield f"# {field.name!a}\n"
                yield _if(f"a{field.slot} is None", f"v{field.slot} = None\n") + _else(self._attribute(field))
        yield _if(f"a{rest} is not None", f"take.discardable(spec, a{rest}, attributes)\n")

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
        return _if(f"a{n} is not None", text) + _else(f"v{n}, t{n} = {'()' if _is_list(field) else None}, None\n")

    def _mixed(self, field: MixedField) -> str:
        n, d, s, text = field.slot, field.dynamic.slot, field.static.slot, ""
        if (default := self.rules.defaults.get(field.name)) is not None:
            text = _if(f"a{n} is None and a{d} is a{s} is None", f"a{n} = {self._from_locals(default)}\n")
        general = _ANY_MIXED.format(n=n, d=d, s=s)
        if field.differs_in_part:
            return text + general
        self.names[f"codec{s}"] = field.static.codec
        text += _INTEGERS.format(n=n, s=s, key=field.static.key, alone=f"a{d} is None and a{s} is None and ")
        return f"{text}    v{d} = t{d} = []\n{_else(general)}"

    def _attribute(self, field: AttributeField) -> str:
        n = field.slot
        if field.is_tied:
            typed = (each for each in (*self.spec.results, *self.spec.operands))
            first = {each.name: f"(t{each.slot} or [None])[0]" if _is_list(each) else f"t{each.slot}" for each in typed}
            entries = ", ".join(f"{name!r}: {type}" for name, type in first.items())
            return _ATTRIBUTE.format(n=n, stated=f", {{{entries}}}")
        general = _ATTRIBUTE.format(n=n, stated="")
        if not field.integral or field.form[0] == "int" or field.differs_on:
            return general
        if field.form[1] == ("array", ("int", "i64")):
            return _if(f"(v{n} := take.groups(field{n}, a{n}, place, attributes)) is None", general)
        self.names[f"codec{n}"] = field.codec
        return _INTEGERS.format(n=n, s=n, key=field.key, alone="") + _else(general)

    # Rules

    def _draft(self) -> str:
        """What makes a Draft, unless there is one already."""
        return "" if self.has_draft else self._new_draft()

    def _new_draft(self) -> str:
        spec = self.spec
        types = ", ".join(map(self._entry, (*spec.results, *spec.operands)))
        values = ", ".join(f"{field.name!r}: {_plain(field)}" for field in (*spec.attributes, *spec.mixed))
        return f"draft = Draft(spec, place, operands, attributes, {{{types}}}, {{{values}}})\n"

    def _entry(self, field: TypedField) -> str:
        entry = f"{field.name!r}: t{field.slot}" if _is_list(field) else f"{field.name!r}: [t{field.slot}]"
        return entry if self._is_certain(field) else f"**({{}} if t{field.slot} is None else {{{entry}}})"

    def _from_locals(self, rule: Callable[..., object]) -> str:
        values = ["name"]
        for name in parameters_of(rule) or ():
            if (field := self.spec.by_name.get(name)) is None:
                return f"{self._name(checks.lacks)}(spec, {name!r})"
            may_lack = isinstance(field, OperandField) and _is_list(field) and not self._is_certain(field)
            values.append(_plain(field) + " or []" * may_lack)
        return f"{self._name(rule)}({', '.join(values)})"

    def _call(self, rule: Callable[..., object]) -> str:
        if parameters_of(rule) is None:
            return f"{self._name(rule)}(draft)"
        return f"draft.apply({self._name(rule)})" if self.rules.completes else self._from_locals(rule)

    def _checks(self) -> Iterator[str]:
        spec = self.spec
        yield f"registered = spec in place.registered or {self._name(checks.registered)}(spec, place)\n"
        yield self._new_draft() if self.has_draft else ""
        yield from (f"{self._call(complete)}\n" for complete in self.rules.completes)
        unsure = [each for each in (*spec.operands, *spec.attributes) if each.required and not self._is_certain(each)]
        if absent := " or ".join(f"{_plain(each)} is None" for each in unsure):
            yield _if(absent, f"{self._draft()}{self._name(checks.required)}(draft)\n")
        for trait, role in (("same_variadic_operands", "operands"), ("same_variadic_results", "results")):
            if trait in spec.traits:
                yield f"{self._draft()}{self._name(checks.equal_shares)}(draft, spec.{role})\n"
        if self.has_alike:
            first = f"t{self.tied[0].slot}"
            others = "".join(f"{first} == t{each.slot} and " for each in self.tied[1:])
            yield f"alike = {others}(t0 is None or t0 == {first})\n"
        yield from map(self._check, self.rules.checks)
        if spec.same_types:
            # MLIR's verifier does as much, unless there is no operand to give the type.
            has_type = spec.operands and self._arity(spec.operands[0]) == "single"
            test = f"not (registered and t{spec.operands[0].slot})" if spec.operands else "True"
            same = f"{self._draft()}{self._name(checks.same_types)}(draft, registered)\n"
            yield _if("not registered" if has_type else test, same)
        slots = ", ".join(f"a{field.slot}" for field in spec.flat)
        stores = f"{self._name(storage.check)}(spec, attributes, ({slots},), registered, stored)\n"
        yield _if(f"attributes and (a{spec.discardable_slot} or not stored.issuperset(attributes))", stores)
        if spec.layout.has_segments:
            yield _SEGMENTS.format(sizes=self._sizes(spec.layout.operands))
        if spec.layout.is_foreign:
            yield _if("registered", f"{self._name(storage.fit_to_version)}(spec, attributes)\n")

    def _check(self, check: Callable[..., None]) -> str:
        spec, text = self.spec, f"try:\n    {self._call(check)}\nexcept UnknownField:\n    pass\n"
        if (only_for := getattr(check, "only_for", None)) is None:
            return text
        kind, operands = self._name(only_for[0]), self.tied if only_for[1] else list(spec.operands)
        tests = " or ".join(
            f"{kind} in map(type, t{each.slot} or ())" if _is_list(each) else f"type(t{each.slot}) is {kind}"
            for each in (*spec.results, *operands)
        )
        unlike = "not alike and " * (self.has_alike and operands == self.tied)
        return _if(f"{unlike}({tests or False})", self._draft() + text)

    def _sizes(self, fields: Sequence[Field]) -> str:
        def size(field: Field) -> str:
            if field not in self.spec.operands:
                return "0"
            return {"single": "1", "optional": "int(v{0} is not None)"}.get(self._arity(field), "len(v{0})")

        return ", ".join(size(field).format(getattr(field, "slot", 0)) for field in fields)

    def _results(self) -> Iterator[str]:
        spec, rules = self.spec, self.rules
        general = f"{self._draft()}results = {self._name(inference.find)}(draft, rules)\n"
        if len(spec.results) != 1 or rules.completes or "result_segments" in spec.traits:
            yield general if spec.results else "results = []\n"
            return
        field, rule = spec.results[0], rules.checked_result or (not rules.results_from_body and rules.result_types)
        # A stated type wins. Any other must suit the result, and the general way says why one doesn't.
        if rule:
            call = f"results = {self._call(rule)}\n"
            yield call if rules.checked_result else ""
            suits = "classes0.issuperset(map(type, results))"
            if not _is_list(field):
                suits = "len(results) == 1 and (type(results[0]) in classes0 or allows0(results[0]))"
            inferred = "" if rules.checked_result else call
            inferred += _if(
                f"not ({suits})", f"{self._draft()}results = {self._name(inference.share)}(draft, results)\n"
            )
        elif self.has_alike and inference.is_derived(spec) and not rules.results_from_body:
            first = f"t{self.tied[0].slot}"
            inferred = _if(f"alike and (type({first}) in classes0 or allows0({first}))", f"results = [{first}]\n")
            inferred += f"else:\n{indent(general, '    ')}"
        else:
            inferred = general
        if self.has_draft and inferred != general:
            inferred += f"draft.typed.setdefault({field.name!r}, results)\n"
        yield _if("t0 is not None", f"results = {'t0' if _is_list(field) else '[t0]'}\n")
        yield f"else:\n{indent(inferred, '    ')}"


_NAMES: dict[str, object] = {
    "__name__": __name__,
    "take": arguments,
    "Incomplete": arguments.Incomplete,
    "checked": False,
    "Draft": Draft,
    "UnknownField": UnknownField,
    "INFER": INFER,
    "LISTS": (list, tuple),
    "segments": ir.DenseI32ArrayAttr.get,
}
