"""Gives a parameter its form and its default, from their C++ or an override. `_dialect_types.forms` lists them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from opbuild._errors import Mismatch
from opbuild.codegen import schema
from opbuild.codegen.ods import predicates
from opbuild.codegen.schema import Term

_Found = TypeVar("_Found")

MAX_DEPTH = 8  # of lists within one another, and of overrides that refer to overrides

_PLAIN: dict[str, Term] = {
    "bool": ("bool",),
    **{f"int{bits}_t": ("int", f"si{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": ("int", f"ui{bits}") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("int", "signed"), ("int", "si32")),
    **dict.fromkeys(("unsigned", "unsigned int"), ("int", "ui32")),
    **dict.fromkeys(("long", "long long", "ssize_t"), ("int", "si64")),
    **dict.fromkeys(("size_t", "unsigned long", "unsigned long long"), ("int", "ui64")),
    **dict.fromkeys(("APInt", "APSInt"), ("int",)),
    **dict.fromkeys(("float", "double", "APFloat"), ("float",)),
    **dict.fromkeys(("StringRef", "string", "StringAttr"), ("string",)),
    "AffineMap": ("affine_map",),
    "Type": ("type",),
    "Attribute": ("attribute",),
    "DistinctAttr": ("distinct",),
    **{f"DenseI{bits}ArrayAttr": ("list", ("int", f"si{bits}"), "[]") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("DenseF32ArrayAttr", "DenseF64ArrayAttr"), ("list", ("float",), "[]")),
    "DenseBoolArrayAttr": ("list", ("bool",), "[]"),
    # The words that overrides add.
    "keyword": ("word",),
    "size": ("size", 0, True),
    "static_size": ("size", 0, False),
    "positive": ("size", 1, False),
}
_ATTRIBUTES: dict[str, Term] = {
    "BoolAttr": ("bool",),
    "IntegerAttr": ("int", None),
    "FloatAttr": ("float", None),
    "FlatSymbolRefAttr": ("flat_symbol",),
    "SymbolRefAttr": ("symbol",),
    "TypeAttr": ("type",),
    "ArrayAttr": ("array", ("any",)),
    "DictionaryAttr": ("dictionary",),
    "AffineMapAttr": ("affine_map",),
    "IntegerSetAttr": ("integer_set",),
    "TypedAttr": ("typed",),
    **dict.fromkeys(("ElementsAttr", "DenseElementsAttr", "DenseFPElementsAttr"), ("elements", None)),
    "DenseIntElementsAttr": ("int_elements", None),
}
_LIBRARY = re.compile(r"^(?:::)?(?:mlir|llvm|std)::(?=\w+(?:<|$))")
_WRAPPED = re.compile(r"(optional|ArrayRef|SmallVector|vector|shape|nested)<(.+?)(?:,\s*\d+)?>", re.DOTALL)
_ZEROS: dict[object, object] = {"int": 0, "size": 0, "bool": False, "float": 0.0, "string": "", "enum": 0}


@dataclass(frozen=True)
class Resolver:
    """Looks up C++ names for the definitions of one dialect."""

    namespace: str
    enums: Mapping[str, schema.Enum]
    """By their keys."""
    own: Mapping[str, Term]
    """The forms of the dialect's definitions, by C++ class."""
    foreign: Mapping[str, Term]
    replacements: Mapping[str, str]

    def form(self, parameter: schema.Parameter) -> Term:
        replaced = next((self.replacements[name] for name in parameter.parsers if name in self.replacements), None)
        if replaced is None and parameter.parsers:
            raise Mismatch(f"has the parameter {parameter.name}, whose parser is the C++ of {parameter.parsers[0]}")
        form = self._form(replaced or parameter.type, parameter.quoted, 0)
        if form is None:
            raise Mismatch(f"has the parameter {parameter.name} of the C++ type {replaced or parameter.type}")
        if form[0] == "type" and (constraint := parameter.constraint) and constraint.predicate != ("any",):
            return "type", constraint.summary, constraint.predicate
        return form

    def _form(self, text: str, quoted: bool, depth: int) -> Term | None:
        text = text.strip()
        if depth > MAX_DEPTH or not text:
            return None
        if text[0] == text[-1] == "/":
            return "word", _pattern(text[1:-1])
        if (brackets := text[0] + text[-1]) in ("[]", "{}", "()"):
            item = self._form(text[1:-1], quoted, depth + 1)
            return item and ("list", item, brackets)
        text = text.removeprefix("const ").removesuffix("&").strip()
        name, spelled = _LIBRARY.sub("", text), text.removeprefix("::")
        if replaced := self.replacements.get(spelled) or self.replacements.get(spelled.rpartition("::")[2]):
            return self._form(replaced, quoted, depth + 1)
        if wrapped := _WRAPPED.fullmatch(name):
            item = self._form(wrapped[2], quoted, depth + 1)
            if item is None or wrapped[1] == "optional":
                return item
            if item == ("distinct",):
                return None
            return {"shape": ("shape", item, True), "nested": ("nested", item)}.get(wrapped[1], ("list", item))
        # Inside its dialect's namespace, a bare `IntegerType` may be the dialect's own.
        general = _builtin(name) if name != text or name in _PLAIN else None
        return general or self._declared(spelled, quoted) or _builtin(name) or _guess(name)

    def _declared(self, spelled: str, quoted: bool) -> Term | None:
        if key := self._closest(spelled, ((key, key) for key in self.enums)):
            return ("enum", key, True) if quoted and self.enums[key].separator else ("enum", key)
        return self._closest(spelled, self.own.items()) or self._closest(
            spelled, self.foreign.items() if "::" in spelled else ()
        )

    def _closest(self, spelled: str, known: Iterable[tuple[str, _Found]]) -> _Found | None:
        fitting = [(name, found) for name, found in known if f"::{name}".endswith(f"::{spelled}")]
        nearest = max(fitting, key=lambda pair: self._shared_scopes(pair[0]), default=None)
        return nearest and nearest[1]

    def _shared_scopes(self, name: str) -> int:
        return sum(map(str.__eq__, name.split("::"), self.namespace.split("::")))

    def default(self, parameter: schema.Parameter, form: Term) -> object:
        """The default's value, with a number for an enum's member. None where it is null, or only C++ can tell."""
        code, head = parameter.default, form[0]
        if head in ("list", "shape"):
            return () if re.fullmatch(r"\{\}|\[\]|.*(?:Vector|ArrayRef|vector)<.*>\(\)", code) else None
        if "Attr" in parameter.type and re.fullmatch(r"[\w:]+\(\)", code):
            return None
        if head == "enum" or (head == "defined" and len(form) == 3):
            cases = self.enums[str(form[2 if head == "defined" else 1])].cases
            symbol = re.search(r"(\w+)\)?$", code)
            zero = head == "enum" and code.endswith("()") and "optional<" not in code
            return next((c.value for c in cases if (c.value == 0 if zero else symbol and c.symbol == symbol[1])), None)
        if head == "attribute" and (made := re.fullmatch(r".*(?:BoolAttr::get\(|64\)).*, *(\w+)\)", code)):
            code, head = made[1], "bool" if form[1:] == (("bool",),) else "int"
        if re.fullmatch(r"[\w: ]+\(\)", code) and code.removesuffix("()").endswith(parameter.type.rpartition("::")[2]):
            return _ZEROS.get(head)
        return _constant(code, head)


def _constant(code: str, head: object) -> object:
    if head == "bool":
        return {"true": True, "false": False, "1": True, "0": False}.get(code)
    if head in ("int", "size") and (number := re.fullmatch(r"(-?(?:0|[1-9]\d{0,30}))[uUlL]*", code)):
        return int(number[1])
    if head == "float" and re.fullmatch(r"-?\d{1,30}(?:\.\d*)?(?:e[-+]?\d\d?)?f?", code):
        return float(code.removesuffix("f"))
    return code[1:-1] if head in ("string", "word") and re.fullmatch(r'"[^"\\]*"', code) else None


def _builtin(name: str) -> Term | None:
    if name in _ATTRIBUTES:
        return "attribute", _ATTRIBUTES[name]
    if predicate := predicates.builtin_class(name):
        return "type", f"a {name}", predicate
    return _PLAIN.get(name)


def _guess(name: str) -> Term | None:
    """An interface or a hand-written class, of which MLIR's parser checks that it got the right one."""
    if re.fullmatch(r"[\w:]+(?:Attr|AttrInterface|Loc)", name):
        return "attribute", ("opaque", name.rpartition("::")[2])
    return ("type",) if re.fullmatch(r"[\w:]+(?:Type|TypeInterface)", name) else None


def _pattern(text: str) -> str:
    try:
        if re.compile(text, re.ASCII).fullmatch(""):
            raise Mismatch(f"has the pattern /{text}/, which an empty text would match")
    except (re.error, RecursionError, OverflowError) as error:
        raise Mismatch(f"has the pattern /{text}/, which is no regular expression: {error}") from None
    return text
