"""Gives attributes and native properties their forms, and collects the enums that they use."""

from __future__ import annotations

import re
from typing import Literal

from opbuild._errors import Mismatch
from opbuild.codegen.ods.predicates import Constraints, summarize
from opbuild.codegen.ods.records import Record, Records, instances, unqualified
from opbuild.codegen.schema import Attribute, Case, Enum, Term

# By the C++ class that stores the attribute.
_FORMS: dict[str, Term] = {
    "": ("any",),
    "Attribute": ("any",),
    "TypedAttr": ("typed",),
    "UnitAttr": ("unit",),
    "BoolAttr": ("bool",),
    "StringAttr": ("string",),
    "FlatSymbolRefAttr": ("flat_symbol",),
    "SymbolRefAttr": ("symbol",),
    "TypeAttr": ("type",),
    "DictionaryAttr": ("dictionary",),
    "AffineMapAttr": ("affine_map",),
    "IntegerSetAttr": ("integer_set",),
    "DenseBoolArrayAttr": ("dense_array", "i1"),
    **{f"Dense{name.upper()}ArrayAttr": ("dense_array", name) for name in ("i8", "i16", "i32", "i64", "f32", "f64")},
}
_ELEMENTS = {
    "DenseIntElementsAttr": "int_elements",
    "DenseFPElementsAttr": "elements",
    "DenseElementsAttr": "elements",
    "ElementsAttr": "elements",
}

# Hand-written attributes that wrap an enum, with nothing in ODS to link the two: the enum's record, and the spelling.
_WRAPPED_ENUMS = {
    "LLVM::LinkageAttr": ("LinkageEnum", "#llvm.linkage<{keyword}>"),
    "LLVM::CConvAttr": ("CConvEnum", "#llvm.cconv<{keyword}>"),
    "LLVM::TailCallKindAttr": ("TailCallKindEnum", "#llvm.tailcallkind<{keyword}>"),
}

# By the C++ type that stores the property.
_PROPERTIES: dict[str, Term] = {
    "bool": ("bool",),
    "int8_t": ("int", "i8"),
    "uint8_t": ("int", "i8"),
    "int32_t": ("int", "i32"),
    "int64_t": ("int", "i64"),
    "std::string": ("string",),
}


class Attributes:
    """Reads the attribute fields of one dump. `enums` gathers those that the forms name."""

    def __init__(self, records: Records, constraints: Constraints) -> None:
        self._records = records
        self._constraints = constraints
        self.enums: dict[str, Enum] = {}

    def attribute(self, name: str, record: Record) -> Attribute:
        layers = _layers(record, "baseAttr")
        presence: Literal["required", "optional", "defaulted"] = "required"
        if record.text("defaultValue"):
            presence = "defaulted"
        elif record.number("isOptional"):
            presence = "optional"
        form = self._form(record)
        summary = next(filter(None, map(summarize, layers)), "")
        presence = "optional" if form == ("unit",) else presence
        return Attribute(name, form, summary, presence, cpp_class=_held_class(record, form))

    def property(self, name: str, record: Record) -> Attribute:
        form = self._property_form(record)
        presence: Literal["required", "optional", "defaulted"] = "required"
        if form == ("unit",) or record.text("storageType").startswith("std::optional<"):
            presence = "optional"
        elif record.text("defaultValue") or (form[0] == "enum" and self.enums[str(form[1])].separator):
            # MLIR 19's properties have no default in ODS, but flags start out empty.
            presence = "defaulted"
        return Attribute(name, form, summarize(record), presence, native=True)

    def _form(self, outer: Record) -> Term:
        layers = _layers(outer, "baseAttr")
        for layer in layers:
            if layer.is_a("EnumAttr"):
                return self._dialect_enum(layer)
            if layer.is_a("EnumAttrInfo"):
                return self._enum(layer, f"{{value}} : {self._value_type(layer) or 'i64'}")
            if layer.name == "SymbolNameAttr":
                return ("symbol_name",)
        record = layers[-1]
        storage = unqualified(record.text("storageType"))
        if storage == "TypeAttr" and unqualified(record.text("returnType")) == "FunctionType":
            return ("type", "function")
        if storage in _FORMS:
            return _FORMS[storage]
        if storage == "IntegerAttr":
            value_type = self._value_type(record)
            options = ("any_sign",) * record.is_a("AnyIntegerAttrBase")
            return ("bool", *options) if value_type == "i1" else ("int", value_type, *options)
        if storage == "FloatAttr":
            return ("float", self._value_type(record))
        if storage == "ArrayAttr":
            element = record.find("elementAttr")
            return ("array", self._form(element) if element else ("any",))
        if storage in _ELEMENTS:
            return _elements(_ELEMENTS[storage], record.child("predicate"))
        if storage in _WRAPPED_ENUMS:
            enum, spelling = _WRAPPED_ENUMS[storage]
            return self._enum(Record(self._records, enum), spelling)
        return _opaque(record)

    def _value_type(self, record: Record) -> str | None:
        """The type of a number. Where any signedness will do, the signless one."""
        value_type = record.find("valueType")
        term = self._constraints.predicate(value_type.child("predicate")) if value_type else ("any",)
        return str(term[1]) if term[0] == "type" else None

    def _dialect_enum(self, record: Record) -> Term:
        dialect, mnemonic = record.child("dialect").text("name"), record.text("mnemonic")
        pieces = re.findall(r"`[^`]*`|[^\s`]+", record.text("assemblyFormat"))
        if not mnemonic or [piece for piece in pieces if not piece.startswith("`")] != ["$value"]:
            return _opaque(record)
        words = ["{keyword}" if piece == "$value" else piece.strip("`") for piece in pieces if piece.strip("` ")]
        if words == ["<", "{keyword}", ">"]:
            return self._enum(record.child("enum"), f"#{dialect}.{mnemonic}<{{keyword}}>")
        return self._enum(record.child("enum"), f"#{dialect}<{mnemonic} {' '.join(words)}>")

    def _enum(self, record: Record, spelling: str) -> Term:
        if not (enum := read_enum(record)).cases:
            return _opaque(record)
        if self.enums.setdefault(enum.key, enum) != enum:
            raise Mismatch(f"uses the enum {enum.key}, which is defined twice with different cases")
        return ("enum", enum.key, spelling)

    def _property_form(self, outer: Record) -> Term:
        layers = _layers(outer, "baseProperty")
        for layer in layers:
            if layer.name in ("UnitProp", "UnitProperty"):
                return ("unit",)
            if layer.is_a("EnumProp") and (enum := layer.find("enum")):
                return self._enum(enum, f"{{value}} : i{enum.number('bitwidth')}")
        storage = outer.text("storageType")
        if form := self._stored_form(storage, outer.text("convertToAttribute")):
            return form
        # MLIR 19 names only the enum's C++ class, and converts it to the attribute that wraps it.
        for wrapper in instances(self._records, "EnumAttr"):
            if wrapper.child("enum").text("className") == storage.rpartition("::")[2]:
                return self._dialect_enum(wrapper)
        return _opaque(outer)

    def _stored_form(self, storage: str, conversion: str) -> Term | None:
        """The dump doesn't link a container to its item's record, so go by the C++ type and the code that converts."""
        container = re.fullmatch(r"(?:::)?(std::optional|llvm::SmallVector)<(.+)>", storage)
        if container is None:
            return _PROPERTIES.get(storage)
        is_optional = container[1] == "std::optional"
        _, wraps, rest = conversion.partition("ArrayAttr::get($_ctxt, {})" if is_optional else "Attribute> elems;")
        item = self._stored_form(container[2], rest) or self._stored_enum(container[2], rest)
        if item and wraps:
            return ("array", item, *("optional",) * is_optional)
        is_dense = not is_optional and "convertToAttribute($_ctxt" in conversion
        return ("dense_array", item[1]) if is_dense and item in (("int", "i32"), ("int", "i64")) else None

    def _stored_enum(self, storage: str, conversion: str) -> Term | None:
        for enum in instances(self._records, "EnumInfo") if "IntegerAttr::get" in conversion else ():
            if enum.text("cppType") == storage:
                return self._enum(enum, f"{{value}} : i{enum.number('bitwidth')}")
        return None


def read_enum(record: Record) -> Enum:
    cases = tuple(
        Case(case.text("symbol"), case.number("value"), case.text("str")) for case in record.children("enumerants")
    )
    separator = record.text("separator") if record.is_a("BitEnumBase", "BitEnumAttr") else None
    return Enum(record.text("className"), record.text("cppNamespace").removeprefix("::"), cases, separator)


def _layers(record: Record, field: str) -> list[Record]:
    """A record and those that it wraps, outermost first."""
    base = record.find(field)
    return [record, *(_layers(base, field) if base else ())]


def _held_class(outer: Record, form: Term) -> str:
    record = _layers(outer, "baseAttr")[-1]
    if form[0] == "array" and isinstance(form[1], tuple) and (element := record.find("elementAttr")):
        return _held_class(element, form[1])
    cpp_class = unqualified(record.text("returnType" if form == ("type",) else "storageType"))
    return cpp_class if form[0] == "opaque" or (form == ("type",) and cpp_class != "Type") else ""


def _opaque(record: Record) -> Term:
    return ("opaque", record.text("storageType").rpartition("::")[2].strip() or summarize(record) or "attribute")


def _demands(predicate: Record) -> str:
    """The C++ of all that a predicate demands, without white space."""
    if predicate.is_a("And"):
        return "&&".join(map(_demands, predicate.children("children")))
    return "".join(predicate.text("predExpr").split())


def _elements(kind: str, predicate: Record) -> Term:
    """The form of a dense attribute, with the element type and the shape that its predicate demands."""
    code = _demands(predicate)
    match = re.search(r"getElementType\(\)\.is(?:(Index)|(F\d+)|(Signless)?Integer\((\d+)\))", code)
    if match is None:
        return kind, None
    form: Term = (kind, f"i{match[4]}" if match[4] else (match[1] or match[2]).lower())
    if shape := re.search(r"getShape\(\)==[\w:]*ArrayRef<int64_t>\(\{([\d,]*)\}\)", code):
        form += (("shape", *map(int, re.findall(r"\d+", shape[1]))),)
    return (*form, "any_sign") if match[4] and not match[3] else form
