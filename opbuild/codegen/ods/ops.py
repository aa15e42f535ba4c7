"""Reads the ops of TableGen dumps into dialect schemas."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from opbuild._errors import BuildError, Mismatch, blame
from opbuild.codegen.ods.attributes import Attributes
from opbuild.codegen.ods.definitions import Definitions
from opbuild.codegen.ods.predicates import Constraints
from opbuild.codegen.ods.records import Record, Records, instances, unqualified
from opbuild.codegen.ods.traits import Traits, unwrap, verifying_interfaces
from opbuild.codegen.schema import Arity, Attribute, Dialect, Enum, Op, Region, Successor, Value, enums_used

# Most derived first.
_ARITIES: dict[str, Arity] = {"VariadicOfVariadic": "segments", "Variadic": "variadic", "Optional": "optional"}

# What a symbol has whose definition doesn't list it.
_SYMBOL_NAME = Attribute("sym_name", ("symbol_name",), "the symbol's name", discardable=True)


def read(records: Records) -> list[Dialect]:
    """The dialects of a dump that have ops. Dialects, ops, definitions and enums are sorted by name."""
    return [dialect for dialect in read_all([records]) if dialect.ops]


def read_all(dumps: Iterable[Records]) -> list[Dialect]:
    """Every dialect of several root files, also one with only types or attributes. An op may be in several dumps."""
    found = _Found()
    for records in dumps:
        try:
            with blame("the TableGen dump"):
                found.add(records)
        except RecursionError:
            raise BuildError("the TableGen dump has records that nest too deeply or refer to themselves") from None
    with_ops = {name: found.dialect(name) for name in found.namespaces}
    bare = {name: Dialect(name, (), (), namespace) for name, namespace in found.definitions.namespaces.items()}
    return [found.definitions.into(dialect) for _, dialect in sorted((bare | with_ops).items())]


@dataclass
class _Found:
    namespaces: dict[str, str] = field(default_factory=dict)
    ops: dict[str, dict[str, Op]] = field(default_factory=dict)
    """By dialect and name. Until `dialect` resolves it, a terminator is a C++ class."""
    classes: dict[str, str] = field(default_factory=dict)
    """From op name to C++ class."""
    parents: dict[str, list[str]] = field(default_factory=dict)
    """For each terminator, the C++ classes of the ops that it may end, if ODS lists them."""
    returns: set[str] = field(default_factory=set)
    enums: dict[str, Enum] = field(default_factory=dict)
    definitions: Definitions = field(default_factory=Definitions)

    def add(self, records: Records) -> None:
        constraints = Constraints(records)
        attributes = Attributes(records, constraints)
        verifying = verifying_interfaces(records)
        for record in instances(records, "Op"):
            with blame(record.name):
                dialect = record.child("opDialect")
                if not dialect.text("name") or not record.text("opName"):
                    raise Mismatch("needs a dialect name and an op name")
                name = f"{dialect.text('name')}.{record.text('opName')}"
            with blame(name):
                op = _fields(name, record, constraints, attributes)
                traits = Traits(record, op)
                op = replace(
                    op, traits=traits.flags(verifying), terminator=traits.terminator(), same_types=traits.same_types()
                )
                if "symbol" in op.traits and all(each.name != _SYMBOL_NAME.name for each in op.attributes):
                    op = replace(op, attributes=(*op.attributes, _SYMBOL_NAME))
                op = replace(op, relations=traits.relations(), summary=record.text("summary"))
                _check_sizes(op)
            if "terminator" in op.traits and not op.successors:
                self.parents[name] = traits.parents()
                self.returns |= {name} if traits.returns() else set()
            self.namespaces.setdefault(dialect.text("name"), dialect.text("cppNamespace").removeprefix("::"))
            first = self.ops.setdefault(dialect.text("name"), {}).setdefault(name, op)
            if first.definition != op.definition:
                raise BuildError(f"{name} is defined twice, by {first.definition} and by {op.definition}")
            prefix, _, rest = record.name.partition("_")
            self.classes[name] = unqualified(f"{record.text('cppNamespace')}::{rest or prefix}")
        self.enums |= attributes.enums
        self.definitions.add(records, constraints)

    def dialect(self, name: str) -> Dialect:
        ops = tuple(replace(op, terminator=self._terminator(op)) for _, op in sorted(self.ops[name].items()))
        return Dialect(name, ops, tuple(self.enums[key] for key in enums_used(ops)), self.namespaces[name])

    def _terminator(self, op: Op) -> str | None:
        if op.terminator is not None:
            return self._look_up(op.terminator, op.name)
        if "function" not in op.traits or "no_terminator" in op.traits:
            return None
        own = [name for name, classes in self.parents.items() if op.name in (self._look_up(c, name) for c in classes)]
        dialect = op.name.partition(".")[0]
        free = [name for name, classes in self.parents.items() if not classes and name.partition(".")[0] == dialect]
        # From the surest sign to the weakest. Where several ops fit, the body must choose.
        groups = (self.returns.intersection(own), {f"{dialect}.return"}.intersection(free), own)
        fitting = next(filter(None, (*groups, self.returns.intersection(free))), ())
        return next(iter(fitting)) if len(fitting) == 1 else None

    def _look_up(self, cpp_class: str, user: str) -> str | None:
        """The op of a class, found as C++ would, from an op's namespace outwards. None if it isn't in the dumps."""
        names = {each: name for name, each in self.classes.items()}
        scopes = self.classes[user].split("::")[:-1]
        candidates = ("::".join([*scopes[:depth], unqualified(cpp_class)]) for depth in range(len(scopes), -1, -1))
        return next((names[candidate] for candidate in candidates if candidate in names), None)


def _fields(name: str, record: Record, constraints: Constraints, reader: Attributes) -> Op:
    operands: list[Value] = []
    attributes: list[Attribute] = []
    for label, subject, argument in _each(name, record, "arguments"):
        with blame(subject):
            if argument.is_a("TypeConstraint"):
                operands.append(_value(label, argument, constraints))
            elif not argument.is_a("AttrConstraint", "Property"):
                raise Mismatch(f"is {argument}, which is not a type constraint, an attribute or a property")
            elif not label:
                raise Mismatch("is an attribute, so it needs a name")
            else:
                attributes.append((reader.property if argument.is_a("Property") else reader.attribute)(label, argument))
    results = []
    for label, subject, result in _each(name, record, "results", "TypeConstraint"):
        with blame(subject):
            results.append(_value(label, result, constraints))
    regions = _each(name, record, "regions", "RegionConstraint")
    successors = _each(name, record, "successors", "SuccessorConstraint")
    computed = {value.sizes_attribute for value in operands}
    op = Op(
        name,
        record.name,
        tuple(results),
        tuple(operands),
        tuple(Region(label, region.is_a("VariadicRegion")) for label, _, region in regions),
        tuple(Successor(label, successor.is_a("VariadicSuccessor")) for label, _, successor in successors),
        tuple(attribute for attribute in attributes if attribute.name not in computed),
    )
    labels = [label for dag in ("arguments", "results", "regions", "successors") for label, _ in record.dag(dag)]
    if repeated := next((label for label in labels if label and labels.count(label) > 1), None):
        raise Mismatch(f"has two fields named {repeated}")
    return op


def _each(name: str, record: Record, dag: str, base: str | None = None) -> Iterator[tuple[str, str, Record]]:
    """Each field in one of an op's dags: its name, how errors refer to it, and its constraint."""
    for index, (label, constraint) in enumerate(record.dag(dag)):
        subject = f"{name}: {label or f'{dag}[{index}]'}"
        with blame(subject):
            if constraint is None:
                raise Mismatch("is not a record")
            constraint = unwrap(constraint)
            if base and not constraint.is_a(base):
                raise Mismatch(f"is {constraint}, but {dag} must be of the class {base}")
        yield label, subject, constraint


def _value(name: str, record: Record, constraints: Constraints) -> Value:
    arity = next((arity for base, arity in _ARITIES.items() if record.is_a(base)), None)
    if arity is None:
        return Value(name, constraints.compile(record))
    return Value(name, constraints.compile(record.child("baseType")), arity, record.text("segmentAttrName") or None)


def _check_sizes(op: Op) -> None:
    for role, values in (("operand", op.operands), ("result", op.results)):
        lists = [value.name or "an unnamed one" for value in values if value.arity != "single"]
        if len(lists) > 1 and not {f"{role}_segments", f"same_variadic_{role}s"} & set(op.traits):
            traits = f"AttrSized{role.title()}Segments or SameVariadic{role.title()}Size"
            raise Mismatch(f"has several {role}s of variable length ({', '.join(lists)}), so it needs {traits}")
