"""Reads the types and attributes that a TableGen dump defines, with the enums that their parameters may name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from opbuild._errors import Mismatch, blame
from opbuild.codegen.ods.attributes import read_enum
from opbuild.codegen.ods.predicates import Constraints, builtin_class, sole_class, summarize
from opbuild.codegen.ods.records import Record, Records, instances, unqualified
from opbuild.codegen.schema import Definition, Dialect, Enum, Parameter


@dataclass
class Definitions:
    """Gathers those of several dumps."""

    namespaces: dict[str, str] = field(default_factory=dict)
    _found: dict[str, dict[str, Definition]] = field(default_factory=dict)
    """By dialect and C++ class."""
    _enums: dict[str, Enum] = field(default_factory=dict)
    _quoted: set[str] = field(default_factory=set)

    def add(self, records: Records, constraints: Constraints) -> None:
        enums = [*instances(records, "EnumInfo"), *instances(records, "EnumAttrInfo")]
        for record in enums:
            if (enum := read_enum(record)).cases:
                self._enums.setdefault(enum.key, enum)
        self._quoted |= {record.text("className") for record in enums if _is_quoted(record)}
        for sigil, base in (("!", "TypeDef"), ("#", "AttrDef")):
            for record in instances(records, base):
                with blame(record.name):
                    self._keep(record, _definition(sigil, record, constraints))
        for sigil, base in (("!", "DialectType"), ("#", "DialectAttr")):
            for record in instances(records, base):
                if (named := sole_class(record)) and not builtin_class(unqualified(named)):
                    self._keep(record, Definition(sigil, "", named, format=None))

    def _keep(self, record: Record, definition: Definition) -> None:
        dialect = record.child("dialect")
        if (name := dialect.text("name")) and name != "builtin":
            self.namespaces.setdefault(name, dialect.text("cppNamespace").removeprefix("::"))
            known = self._found.setdefault(name, {})
            key = definition.cpp_class.rpartition("::")[2]
            if key not in known or (definition.mnemonic and not known[key].mnemonic):
                known[key] = definition
            elif definition.mnemonic and known[key].cpp_class != definition.cpp_class:
                known.setdefault(definition.cpp_class, definition)

    def into(self, dialect: Dialect) -> Dialect:
        """The dialect with its definitions, and the enums of its namespace or that those name."""
        found = sorted(self._found.get(dialect.name, {}).values(), key=lambda d: (d.sigil, d.mnemonic, d.cpp_class))
        words = {word for each in found for parameter in each.parameters for word in re.findall(r"\w+", parameter.type)}
        used = {enum.key for enum in dialect.enums}
        others = (
            enum
            for _, enum in sorted(self._enums.items())
            if found and (enum.name in words or f"{enum.namespace}::".startswith(f"{dialect.namespace}::"))
            if enum.key not in used
        )
        settled = (replace(each, parameters=tuple(map(self._settled, each.parameters))) for each in found)
        return replace(dialect, definitions=tuple(settled), other_enums=tuple(others))

    def _settled(self, parameter: Parameter) -> Parameter:
        words = re.findall(r"\w+", parameter.type)
        return replace(parameter, quoted=parameter.quoted and not self._quoted.isdisjoint(words))


def _definition(sigil: str, record: Record, constraints: Constraints) -> Definition:
    namespace = record.text("cppNamespace") or record.child("dialect").text("cppNamespace")
    parameters = tuple(_parameters(record, constraints))
    format = None if record.number("hasCustomAssemblyFormat") else record.text("assemblyFormat")
    return Definition(
        sigil,
        record.text("mnemonic"),
        f"{namespace}::{record.text('cppClassName')}".removeprefix("::"),
        parameters,
        format and " ".join(format.split()),
        summarize(record),
    )


def _parameters(definition: Record, constraints: Constraints) -> Iterator[Parameter]:
    """Until `into` knows all the enums, each parameter that the general parser reads counts as quoted."""
    for (name, record), text in zip(definition.dag("parameters"), definition.dag_texts("parameters"), strict=True):
        if not name:
            raise Mismatch("has a parameter with no name")
        if record is None:
            yield Parameter(name, text, quoted=True)
            continue
        is_enum = record.is_a("EnumParameter")
        own_name = [record.name] * (str(record) == record.name)
        yield Parameter(
            name,
            record.text("cppType") or record.text("storageType") or record.text("cppClassName"),
            " ".join(record.text("defaultValue").split()),
            "" if is_enum else summarize(record),
            (*own_name, *record.strings("!superclasses")[-1:]) if record.text("parser") and not is_enum else (),
            constraints.compile(record) if record.is_a("TypeConstraint") and not record.is_a("TypeDef") else None,
            record.is_a("AttributeSelfTypeParameter"),
            quoted=not record.text("parser"),
        )


def _is_quoted(record: Record) -> bool:
    """MLIR 19 has no choice in the matter, nor a `BitEnumBase`."""
    return bool(record.number("printBitEnumQuoted")) if record.is_a("BitEnumBase") else record.is_a("BitEnumAttr")
