"""The static type of each field, as a setter takes it and as a view reads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opbuild.codegen import schema
from opbuild.codegen.definitions import tags
from opbuild.codegen.literals import literal
from opbuild.codegen.model import Field

_KINDS: dict[schema.Kind, str] = {
    "tensor": "Tensor",
    "memref": "MemRef",
    "vector": "Vector",
    "index": "Index",
    "integer": "Integer",
    "float": "Float",
}

# What a form takes besides an ir.Attribute, and what it reads as.
_FORMS: dict[object, tuple[str, str]] = {
    "any": ("_ty.AnyAttribute", "_ir.Attribute"),
    "typed": ("_ty.TypedValue", "_ir.Attribute"),
    "elements": ("_ty.ElementsValue", "_ir.Attribute"),
    "int_elements": ("_ty.IntElementsValue", "_ir.Attribute"),
    "unit": ("_b.bool", "_b.bool"),
    "bool": ("_b.bool", "_b.bool"),
    "int": ("_b.int", "_b.int"),
    "float": ("_b.float", "_b.float"),
    "string": ("_b.str | _b.bytes", "_b.str"),
    "symbol_name": ("_b.str", "_b.str"),
    "flat_symbol": ("_b.str", "_b.str"),
    "symbol": ("_b.str | _t.Sequence[_b.str]", "_b.str | _b.list[_b.str]"),
    "type": ("_ty.TypeLike", "_ty.SomeType"),
    "dictionary": ("_t.Mapping[_b.str, _ty.AnyAttribute]", "_b.dict[_b.str, _ir.Attribute]"),
    "affine_map": ("_ty.AffineMapLike", "_ir.AffineMap"),
    "integer_set": ("_ty.IntegerSetLike", "_ir.Attribute"),
    "opaque": ("", "_ir.Attribute"),
}
# A view reads these as Python values where it can, though not as an array's items.
_CONSTANTS: dict[object, str] = {"typed": "_ty.Numbers", "elements": "_ty.Numbers", "int_elements": "_ty.Integers"}


# Unions that would crowd a signature, and their names in the format.
_NAMED = {
    "_t.Sequence[_b.int | _ir.Attribute] | _ty.ArrayLike | _ir.Attribute": "_ty.IntItems",
    "_t.Sequence[_ty.IntItems] | _ty.ArrayLike | _ir.Attribute": "_ty.IntLists",
    "_t.Sequence[_b.int] | _ty.ArrayLike | _ir.Attribute": "_ty.IntList",
    "_b.str | _b.bytes | _ir.Attribute": "_ty.StringLike",
    "_b.str | _t.Sequence[_b.str] | _ir.Attribute": "_ty.SymbolLike",
    "_t.Mapping[_b.str, _ty.AnyAttribute]": "_ty.Attributes",
}


def kind_words(constraint: schema.Constraint) -> list[str]:
    """The kinds that a checker can tell from the rest, in a fixed order. None, if all six are allowed.

    No value is ever of the kind "other". It is listed to exclude all six, or where the constraint names such a type,
    but not where it merely can't rule one out: a checker's message would then offer types that the op refuses.
    """
    words = [word for kind, word in _KINDS.items() if kind in constraint.kinds]
    other = "other" in constraint.kinds and (not words or _names_other(constraint.predicate))
    return [] if len(words) == len(_KINDS) else words + ["Other"] * other


def _names_other(term: schema.Term) -> bool:
    if term[0] in ("and", "or"):
        return any(_names_other(part) for part in term[1:] if isinstance(part, tuple))
    spelt = term[0] == "type" and any(str(text).startswith("!") for text in term[1:])
    return spelt or term[0] == "dialect" or (term[0] == "is" and bool({"complex", "tuple", "function"} & {*term}))


def kind_union(words: Sequence[str]) -> str:
    return " | ".join(f"_ty.{word}Kind" for word in words)


def value_kind(field: Field) -> str:
    """The subscript for the values that a field holds: their kind, if there can be only one."""
    kinds = field.constraint.kinds
    return f"[{kind_union(kind_words(field.constraint))}]" if len(kinds) == 1 and kinds != ("other",) else ""


@dataclass(frozen=True)
class Annotator:
    enums: Mapping[str, tuple[str, schema.Enum]]
    """By key: the class's name, and the enum."""

    def taken(self, field: Field) -> str:
        if field.attribute is not None:
            taken = self._taken(field.attribute.form)
            for union, name in _NAMED.items():
                taken = taken.replace(union, name)
            return taken
        kinds = kind_union(kind_words(field.constraint))
        operand = f"_ty.Operand[{kinds}]" if kinds else "_ty.Operand"
        one = {
            "result": tags.taken_type(field.constraint.predicate) or "_ty.TypeLike",
            "operand": operand,
            "mixed": "_ty.IndexLike" if field.constraint.kinds == ("index",) else f"{operand} | _ty.Integer",
            "region": "_ty.Body",
            "successor": "_ir.Block",
        }[field.role]
        return repeated(one, field, "_t.Sequence")

    def read(self, field: Field) -> str:
        if field.attribute is not None:
            form = field.attribute.form
            read = f"{_CONSTANTS[form[0]]} | _ir.Attribute" if form[0] in _CONSTANTS else self._read(form)
            return read + ("" if field.required or form[0] == "unit" else " | None")
        value = f"_ir.Value{value_kind(field)}"
        one = {"mixed": f"_b.int | {value}", "region": "_ir.Region", "successor": "_ir.Block"}.get(field.role, value)
        return f"{one} | None" if field.arity == "optional" else repeated(one, field, "_b.list")

    def _taken(self, form: schema.Term) -> str:
        if form[0] == "array" and isinstance(form[1], tuple):
            item = self._taken(form[1])
            # A str is a Sequence of str, and would pass for a list of them.
            plain = f"{'_ty.ListOf' if '_b.str' in item else '_t.Sequence'}[{item}]"
            plain += " | _ty.ArrayLike" * _holds_integers(form)
            plain += f" | {item.removesuffix(' | _ir.Attribute')}" * ("optional" in form[2:])
        elif form[0] == "dense_array":
            plain = f"_t.Sequence[{_element(form)}] | _ty.ArrayLike"
        elif form[0] == "enum":
            plain, enum = self.enums[str(form[1])]
            if "keywords" in form[3:]:
                plain += f" | _t.Literal[{', '.join(literal(case.keyword) for case in enum.cases)}]"
        else:
            plain = _FORMS[form[0]][0]
        if tied := tags.taken_attribute(form):
            return f"{tied} | _ir.Attribute" if form[0] == "type" else " | ".join(filter(None, (plain, tied)))
        includes_attributes = form[0] in ("any", "typed", "elements", "int_elements", "affine_map", "integer_set")
        return plain if includes_attributes else " | ".join(filter(None, (plain, "_ir.Attribute")))

    def _read(self, form: schema.Term) -> str:
        if form[0] == "array" and isinstance(form[1], tuple):
            return f"_b.list[{self._read(form[1])}]"
        if form[0] == "dense_array":
            return f"_b.list[{_element(form)}]"
        if form == ("type", "function"):
            return "_ir.FunctionType"
        return self.enums[str(form[1])][0] if form[0] == "enum" else _FORMS[form[0]][1]


def _holds_integers(form: schema.Term) -> bool:
    return _holds_integers(form[1]) if form[0] == "array" and isinstance(form[1], tuple) else form[0] == "int"


def _element(form: schema.Term) -> str:
    return "_b.bool" if form[1] == "i1" else "_b.float" if str(form[1]).startswith("f") else "_b.int"


def repeated(one: str, field: Field, container: str) -> str:
    for _ in range({"variadic": 1, "segments": 2}.get(field.arity, 0)):
        one = f"{container}[{one}]"
    return one
