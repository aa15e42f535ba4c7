"""The parameters of a dialect's type or attribute: from Python values to text, and back.

A form is a term. Generated packages store forms, so a form, once released, keeps its meaning.

    form                             takes and reads as                      is written
    ("int", T)                       int that fits T ("si32"), or any        4
    ("size", least, dynamic)         int, or DYNAMIC if dynamic              4, ?
    ("bool",), ("float",)            bool, float                             true, 1.5
    ("string",)                      str                                     "text"
    ("word", pattern)                str that the pattern matches            text
    ("enum", E), ("enum", E, True)   a member of E                           a|b, or "a|b" if True
    ("affine_map",)                  ir.AffineMap, or a lambda               (d0) -> (d0)
    ("type", summary, predicate)     ir.Type; the last two may be left out   f32
    ("attribute", form)              what that form of `_codecs` does        4 : i32
    ("defined", name)                ir.Type or ir.Attribute of that name    <1, 2>, without the name
    ("defined", name, E)             a member of E, which it wraps           <keyword>
    ("list", form, brackets)         a list; brackets may be left out        a, b or [a, b]
    ("nested", form)                 lists within lists, to any depth        only by a directive
    ("shape", form, trailing)        a list                                  4x8, or 4x8x if trailing
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from operator import or_
from typing import Any, Literal, TypeAlias

from opbuild._codecs import codec, enums, registry, scanning, text
from opbuild._codecs.base import as_list, check_depth, own, plain
from opbuild._errors import Mismatch, expects
from opbuild._host.bindings import ir
from opbuild._ops.constraints import Predicate, holds
from opbuild._ops.values import as_type
from opbuild._shapes.sizes import DYNAMIC

Style: TypeAlias = Literal["value", "qualified", "unprefixed"]
Lazy: TypeAlias = Callable[[], Any]
"""A value that is worked out only once the whole text has matched."""

_NO_IDENTITY = re.compile(rf"{text.STRING}|(distinct\[|dense_resource<)")


class Form:
    """Each refusal is a `Mismatch`. By default a value's text is one match of `pattern`."""

    pattern: re.Pattern[str]
    zero: object = None
    """What stands in a list for an item that the text leaves out."""

    def check(self, value: object) -> object:
        """An immutable snapshot of a value that the form takes. Needs no Context, and takes its own results."""
        raise NotImplementedError

    def write(self, snapshot: Any) -> str:
        return str(snapshot)

    def read(self, source: str, at: int) -> Iterator[tuple[int, Lazy]]:
        """Each way to read a value at a position that is not white space, with where it ends. The longest is first."""
        if found := self.pattern.match(source, at):
            yield found.end(), partial(self.decode, found[0])

    def decode(self, token: str) -> object:
        return token


class IntForm(Form):
    pattern = re.compile(r"-?(?:0x[0-9A-Fa-f]+|\d+)")
    zero = 0
    low: int
    high: int

    def __init__(self, name: str = "si4096") -> None:
        bits = int(name[2:])
        self.low, self.high = (0, 2**bits - 1) if name[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        self.expected = f"an integer from {self.low} to {self.high}" if bits <= 64 else f"an integer of {bits} bits"

    def check(self, value: object) -> object:
        if type(number := plain(value)) is not int or not self.low <= number <= self.high:
            raise expects(self.expected, value)
        return number

    def decode(self, token: str) -> object:
        return int(token, 16 if "x" in token else 10)


class SizeForm(IntForm):
    pattern = re.compile(r"\d+|\?")

    def __init__(self, least: int, dynamic: bool) -> None:
        self.low, self.high, self.dynamic = least, 2**63 - 1, dynamic
        self.expected = f"a size of {least} or more{', or `opbuild.DYNAMIC`' * dynamic}"

    def check(self, value: object) -> object:
        return (
            DYNAMIC if self.dynamic and type(size := plain(value)) is int and size == DYNAMIC else super().check(value)
        )

    def write(self, snapshot: int) -> str:
        return "?" if snapshot == DYNAMIC else str(snapshot)

    def decode(self, token: str) -> object:
        return DYNAMIC if token == "?" else int(token)


class BoolForm(Form):
    pattern = re.compile(r"(?:true|false|0|1)\b")
    zero = False

    def check(self, value: object) -> object:
        if type(flag := plain(value)) is not bool:
            raise expects("a bool", value)
        return flag

    def write(self, snapshot: bool) -> str:
        return "true" if snapshot else "false"

    def decode(self, token: str) -> object:
        return token in ("true", "1")


class FloatForm(Form):
    pattern = re.compile(rf"0x(?:[0-9A-F]{{8}}){{1,2}}\b|(?!-?0x){scanning.NUMBER}")
    zero = 0.0

    def check(self, value: object) -> object:
        if isinstance(value, ir.Attribute):
            raise expects("a float", value)
        return codec(("float", "f64")).check(value)

    def write(self, snapshot: float) -> str:
        if not math.isfinite(snapshot):
            return f"0x{struct.pack('>d', snapshot).hex().upper()}"
        return str(ir.FloatAttr.get(ir.F64Type.get(), snapshot, loc=ir.Location.unknown())).partition(" ")[0]

    def decode(self, token: str) -> object:
        if token.startswith("0x"):
            return struct.unpack(">d" if len(token) > 10 else ">f", bytes.fromhex(token[2:]))[0]
        return float(token)


class StringForm(Form):
    # MLIR prints a plain `std::string` without its quotes.
    pattern = re.compile(rf"{text.STRING}|{scanning.WORD}(?=\s*[,>])")
    codec = codec(("string",))

    def check(self, value: object) -> object:
        checked = self.codec.check(value)
        return self.codec.read(checked) if isinstance(checked, ir.Attribute) else checked

    def write(self, snapshot: str) -> str:
        return str(self.codec.make(snapshot))

    def decode(self, token: str) -> object:
        return self.codec.read(text.parse(ir.Attribute.parse, token)) if token[0] == '"' else token


class WordForm(Form):
    def __init__(self, pattern: str = "") -> None:
        self.pattern = re.compile(pattern or scanning.WORD, re.ASCII)
        self.expected = f"a str that matches {pattern}" if pattern else "a keyword, as a str"

    def check(self, value: object) -> object:
        if not isinstance(value, str) or not (found := self.pattern.fullmatch(value)):
            raise expects(self.expected, value)
        return found[0]


class EnumForm(Form):
    def __init__(self, kind: type[enums.Enum] | type[enums.Flag], quoted: bool = False) -> None:
        self.kind, self.quoted = kind, quoted
        self.members = {keyword: kind(number) for keyword, number in enums.numbers[kind].items()}
        one = f"(?:{'|'.join(map(re.escape, sorted(self.members, key=len, reverse=True)))})(?![\\w$.])"
        several = rf"{one}(?:\s*[|,]\s*{one})*" if issubclass(kind, enums.Flag) else one
        self.pattern, self.keyword = re.compile(f'"{several}"|{several}'), re.compile(one)

    def check(self, value: object) -> object:
        if type(value) is not self.kind:
            raise expects(f"a member of {self.kind.__name__}", value)
        return value

    def write(self, snapshot: enums.Enum | enums.Flag) -> str:
        keyword = enums.keyword_of(snapshot)
        listed = not self.quoted and keyword and keyword not in self.members
        return keyword if listed or re.fullmatch(scanning.WORD, keyword) else str(ir.StringAttr.get(keyword))

    def decode(self, token: str) -> object:
        members: list[Any] = [self.members[keyword] for keyword in self.keyword.findall(token)]
        return reduce(or_, members)


class AffineMapForm(Form):
    pattern = re.compile(r"\([^()]*\)\s*(?:\[[^][]*\])?\s*->\s*(?=\()")
    codec = codec(("affine_map",))

    def check(self, value: object) -> object:
        return self.codec.check(value)

    def write(self, snapshot: object) -> str:
        return str(self.codec.make(snapshot)).removeprefix("affine_map<").removesuffix(">")

    def read(self, source: str, at: int) -> Iterator[tuple[int, Lazy]]:
        if head := self.pattern.match(source, at):
            end = scanning.group_end(source, head.end(), "(")
            yield end, partial(self.decode, source[at:end])

    def decode(self, token: str) -> object:
        return self.codec.read(parse_attribute(f"affine_map<{token}>"))


class Verbatim(ir.IntegerType):
    """An integer type that is written as it is, where a syntax has a shorter spelling that means another."""


class TypeForm(Form):
    def __init__(self, summary: str = "", predicate: Predicate = ("any",), *, prefix: str = "") -> None:
        """`prefix`, such as "!llvm.", is left out of the text."""
        self.summary, self.predicate, self.prefix = summary, predicate, prefix

    def check(self, value: object) -> object:
        if holds(self.predicate, given := as_type(value)) is False:
            raise expects(self.summary, given)
        return value if isinstance(value, Verbatim) else given.maybe_downcast()

    def write(self, snapshot: ir.Type) -> str:
        return spell(snapshot).removeprefix(self.prefix)

    def read(self, source: str, at: int) -> Iterator[tuple[int, Lazy]]:
        if end := scanning.type_end(source, at):
            yield end, partial(parse_type, source[at:end])
        elif self.prefix and (word := WordForm().pattern.match(source, at)):
            end = scanning.group_end(source, word.end(), "<")
            yield end, partial(parse_type, self.prefix + source[at:end])


class Exact:
    """A number that remembers its attribute, where that has a type which the number alone wouldn't get."""

    attribute: ir.Attribute


class _ExactInt(int, Exact): ...


class _ExactFloat(float, Exact): ...


class AttributeForm(Form):
    def __init__(self, form: tuple[object, ...] = ("any",)) -> None:
        self.codec = codec(form)

    def check(self, value: object) -> object:
        return self.codec.check(value.attribute if isinstance(value, Exact) else value)

    def write(self, snapshot: object) -> str:
        attribute = self.codec.make(snapshot)
        return "" if attribute is None else spell(attribute)

    def read(self, source: str, at: int) -> Iterator[tuple[int, Lazy]]:
        for end in scanning.attribute_ends(source, at):
            yield end, partial(self.decode, source[at:end])

    def decode(self, token: str) -> object:
        value = self.codec.read(attribute := parse_attribute(token))
        if type(value) not in (int, float) or (str(attribute.type) in ("i64", "f64") and type(value) is not bool):
            return value
        exact = _ExactInt(value) if isinstance(value, int) else _ExactFloat(str(value))
        exact.attribute = attribute
        return exact


class DefinedForm(Form):
    def __init__(self, name: str, kind: type[enums.Enum] | None = None, *, qualified: bool = False) -> None:
        self.name, self.kind, self.qualified = name, kind, qualified
        self.whole = TypeForm() if name[0] == "!" else AttributeForm()

    def check(self, value: object) -> object:
        if type(value) is self.kind:
            return value
        if isinstance(value, ir.Type | ir.Attribute) and registry.may_be(self.name, value):
            return value
        raise expects(f"a member of {self.kind.__name__}" if self.kind else f"a {self.name}", value)

    def write(self, snapshot: Any) -> str:
        if type(snapshot) is self.kind:
            syntax = registry.find(self.name)[0].syntax
            name = next(iter(syntax.parameters))
            # The member's class may be another package's.
            snapshot = syntax.make({name: syntax.parameters[name].form.decode(enums.keyword_of(snapshot))})
        whole = spell(snapshot)
        name, body, typed = registry.split(snapshot)
        return whole if self.qualified or typed or not body or name != self.name else body

    def read(self, source: str, at: int) -> Iterator[tuple[int, Lazy]]:
        if source.startswith(self.name[0], at):
            yield from ((end, partial(self._unwrap, whole)) for end, whole in self.whole.read(source, at))
            return
        ends: Iterator[int] = iter([scanning.group_end(source, at, "<")])
        if not source.startswith("<", at):
            ends = (end for each in registry.find(self.name) for end, _ in each.syntax.format.read(source, at))
        parse = parse_type if self.name[0] == "!" else parse_attribute
        for end in ends:
            if end > at:
                yield end, partial(self._unwrap, partial(parse, scanning.join(self.name, source[at:end])))

    def _unwrap(self, whole: Lazy) -> object:
        thing = whole()
        if self.kind is None or (values := registry.find(self.name)[0].syntax.read(thing)) is None:
            return thing
        member: Any = next(iter(values.values()))
        return self.kind(member.value)


class ListForm(Form):
    separator = ", "
    zero = ()

    def __init__(self, item: Form, brackets: str = "") -> None:
        self.item, self.opener, self.closer = item, brackets[:1], brackets[1:]

    def check(self, value: object) -> object:
        dense = isinstance(value, ir.DenseI16ArrayAttr | ir.DenseI32ArrayAttr | ir.DenseI64ArrayAttr)
        items = list(value) if dense else as_list(value)  # type: ignore[call-overload]  # `dense` has narrowed it
        if items is None:
            raise expects("a list", value)
        return tuple(map(self.item.check, items))

    def write(self, snapshot: Sequence[object]) -> str:
        return self.opener + self.separator.join(map(self.item.write, snapshot)) + self.closer

    def read(self, source: str, at: int) -> Iterator[tuple[int, Lazy]]:
        if (start := scanning.after(self.opener, source, at)) is None:
            return
        for end, items in scanning.repeat(self.item.read, self.separator.strip(), source, start):
            if (closed := scanning.after(self.closer if items or self.opener else "", source, end)) is not None:
                yield closed, partial(_force, items)


class NestedForm(ListForm):
    def check(self, value: object, depth: int = 1) -> object:
        if (items := as_list(value)) is None:
            if depth == 1:
                raise expects("a list", value)
            return self.item.check(value)
        check_depth(depth)
        return tuple(self.check(item, depth + 1) for item in items)


class ShapeForm(ListForm):
    separator = "x"

    def __init__(self, item: Form, trailing: bool) -> None:
        self.item, self.opener, self.closer = item, "", "x" * trailing

    def write(self, snapshot: Sequence[object]) -> str:
        return super().write(snapshot) if snapshot else ""


def _force(items: list[Lazy]) -> list[object]:
    return [item() for item in items]


def spell(thing: Any) -> str:
    """The text of a parameter, which must parse back to that very type or attribute."""
    spelled = str(own(thing))
    if any(_NO_IDENTITY.findall(spelled)):
        raise Mismatch(
            "holds a distinct id or a resource, which MLIR can't carry into another type or attribute: "
            "make them in one call of `attributes.parse_together`"
        )
    return spelled


def parse_type(source: str) -> ir.Type:
    return text.parse(ir.Type.parse, _screened(source)).maybe_downcast()


def parse_attribute(source: str) -> ir.Attribute:
    return text.parse(ir.Attribute.parse, _screened(source)).maybe_downcast()


def _screened(source: str) -> str:
    """Inside a type of an unregistered dialect, MLIR has not yet looked at a builtin's text."""
    return source if source[0] in "!#" else text.screen(source)


_LISTS: dict[object, Callable[..., Form]] = {"list": ListForm, "nested": NestedForm, "shape": ShapeForm}
_FORMS: dict[object, Callable[..., Form]] = {
    "int": IntForm,
    "size": SizeForm,
    "bool": BoolForm,
    "float": FloatForm,
    "string": StringForm,
    "word": WordForm,
    "enum": EnumForm,
    "affine_map": AffineMapForm,
    "type": TypeForm,
    "attribute": AttributeForm,
    "defined": DefinedForm,
}


def form(term: tuple[Any, ...], style: Style = "value", dialect: str = "") -> Form:
    """The form that a term stands for. The style says how much of its name a type or an attribute is written with."""
    head, *arguments = term
    if head in _LISTS:
        return _LISTS[head](form(arguments[0], style, dialect), *arguments[1:])
    if head == "type" and style == "unprefixed":
        return TypeForm(*arguments, prefix=f"!{dialect}.")
    if head == "defined" and style == "qualified":
        return DefinedForm(*arguments, qualified=True)
    return _FORMS[head](*arguments)
