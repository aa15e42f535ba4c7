"""The fields of an op, as generated code declares them. Each checks an argument as far as it can without an op."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeAlias

from opbuild import _codecs
from opbuild._cache import Table
from opbuild._codecs.base import plain
from opbuild._codecs.containers import attribute_name
from opbuild._errors import BuildError, DuplicateFieldError, Mismatch, blame, shorten
from opbuild._host.bindings import ir
from opbuild._ops.constraints import Predicate, decided_by_class, decided_by_outline, holds, outline
from opbuild._ops.results import PLAIN_VALUES
from opbuild._ops.values import VALUES, Copied, Region, as_sequence, as_type, as_value, wrong
from opbuild._shapes.sizes import DYNAMIC, negative_size

Arity: TypeAlias = Literal["single", "optional", "variadic", "segments"]

NUMBERS = frozenset((bool, int, float, complex))

# The forms of shapes and index lists, which are plain integers and so can be remembered by value.
_I64 = ("int", "i64")
_INTEGRAL = (_I64, ("dense_array", "i64"), ("array", _I64), ("array", ("array", _I64)))


class Constraint:
    """What ODS demands of a type. `fixed` spells the type, where only one will do."""

    __slots__ = ("classes", "fixed", "outlines", "predicate", "summary")

    def __init__(self, summary: str = "any type", predicate: Predicate = ("any",), fixed: str | None = None) -> None:
        self.summary, self.predicate, self.fixed = summary, predicate, fixed
        # The bindings' classes whose every instance is known to pass.
        self.classes: set[object] = set()
        self.outlines: Table[object, bool] = Table()
        """Those of other types that have passed."""

    def check(self, given: ir.Type) -> None:
        if type(given) not in self.classes and not self.allows(given):
            raise Mismatch(f"expects {self.summary}, got {shorten(given)}")

    def allows(self, given: ir.Type) -> bool:
        if (key := outline(given)) in self.outlines:
            return True
        if holds(self.predicate, given) is False:
            return False
        if decided_by_class(self.predicate, given):
            self.classes.add(type(given))
        elif key is not None and decided_by_outline(self.predicate):
            self.outlines.keep(key, True)
        return True


_ANY = Constraint()


class Field:
    """`required` says whether the field is a typestate. `Spec` fills in `slot` and `subject`."""

    __slots__ = ("arity", "differs_on", "name", "required", "slot", "subject")

    slot: int
    subject: str
    noun = ""

    def __init__(
        self, name: str, arity: Arity = "single", *, required: bool | None = None, differs_on: tuple[int, ...] = ()
    ) -> None:
        self.name, self.arity, self.differs_on = name, arity, differs_on
        self.required = arity != "optional" if required is None else required

    def check(self, argument: object) -> object:
        """An immutable snapshot of the argument, which `check` accepts in its turn."""
        if self.arity == "variadic":
            return self._check_list(argument)
        if self.arity != "segments":
            return self.check_one(argument)
        return tuple(map(self._check_list, as_sequence(argument, f"a list of lists of {self.noun}")))

    def _check_list(self, argument: object) -> tuple[object, ...]:
        members = argument if type(argument) is list else as_sequence(argument, f"a list of {self.noun}")
        return tuple(map(self.check_one, members)) if members else ()

    def check_one(self, argument: object) -> object:
        raise NotImplementedError

    def members(self, snapshot: object) -> list[Any]:
        """What a snapshot holds, as a flat list."""
        if not isinstance(snapshot, tuple):
            return [] if snapshot is None else [snapshot]
        return [member for group in snapshot for member in group] if self.arity == "segments" else list(snapshot)


class TypedField(Field):
    __slots__ = ("constraint", "sizes_attribute")

    def __init__(
        self,
        name: str,
        constraint: Constraint = _ANY,
        arity: Arity = "single",
        *,
        required: bool | None = None,
        sizes_attribute: str | None = None,
        differs_on: tuple[int, ...] = (),
    ) -> None:
        super().__init__(name, arity, required=required, differs_on=differs_on)
        self.constraint, self.sizes_attribute = constraint, sizes_attribute


class ResultField(TypedField):
    __slots__ = ()
    noun = "types"

    def check(self, argument: object) -> object:
        if type(argument) in self.constraint.classes and self.arity == "single":
            return argument
        return super().check(argument)

    def check_one(self, argument: object) -> object:
        self.constraint.check(concrete := as_type(argument))
        return concrete


class OperandField(TypedField):
    noun = "values"
    takes_numbers = False
    """Whether the op's other fields can settle the type of a Python number given here. `Spec` works it out."""

    def check(self, argument: Any) -> object:
        if type(argument) in PLAIN_VALUES and self.arity == "single":
            if type(given := argument.type) not in self.constraint.classes:
                self.constraint.check(given)
            return argument
        return super().check(argument)

    def check_one(self, argument: object) -> object:
        if type(argument) not in PLAIN_VALUES and self.takes_numbers and type(number := plain(argument)) in NUMBERS:
            return number
        self.constraint.check(as_value(argument).type)
        # A view is kept as it is, since it keeps its module alive.
        return argument


class AttributeField(Field):
    __slots__ = ("_codec", "defaulted", "discardable", "form", "integral", "is_tied", "key", "native")

    def __init__(
        self,
        name: str,
        form: tuple[object, ...] = ("any",),
        presence: Literal["required", "optional", "defaulted"] = "required",
        *,
        key: str | None = None,
        native: bool = False,
        discardable: bool = False,
        differs_on: tuple[int, ...] = (),
    ) -> None:
        """`key` is the attribute's name in the IR, where that isn't `name`. It is `discardable` if ODS omits it."""
        super().__init__(name, required=presence == "required", differs_on=differs_on)
        if native and presence == "optional" and form[0] == "array":
            # Format 1 doesn't mark an optional property.
            form = (*form[:2], "optional")
        self.form, self.key, self.native, self.discardable = form, key or name, native, discardable
        self.defaulted, self.integral = presence == "defaulted", form in _INTEGRAL
        self.is_tied = False
        """Whether another field may state the attribute's type. `Spec` works it out."""
        self._codec: _codecs.Codec | None = None

    @property
    def codec(self) -> _codecs.Codec:
        if self._codec is None:
            self._codec = _codecs.codec(self.form)
        return self._codec

    @codec.setter
    def codec(self, codec: _codecs.Codec) -> None:
        self._codec = codec

    def check(self, argument: object) -> object:
        return (self._codec or self.codec).check(argument)


class MixedField(Field):
    """A shorthand: one list of integers and values, for a static list with DYNAMIC in it and those values."""

    __slots__ = ("differs_in_part", "dynamic", "holds_sizes", "marker", "static")
    noun = "integers and index values"

    def __init__(self, name: str, dynamic: OperandField, static: AttributeField, holds_sizes: bool) -> None:
        super().__init__(name, "variadic", required=False)
        self.dynamic, self.static, self.holds_sizes = dynamic, static, holds_sizes
        self.marker = -(2**31) if static.form == ("dense_array", "i32") else DYNAMIC
        """What stands for a value in the static list: its type's least number."""
        self.differs_in_part = False
        """Whether one of its two fields differs on some version. `Spec` works it out."""

    def check(self, argument: object) -> object:
        members: Any = argument if type(argument) is list else as_sequence(argument, f"a list of {self.noun}")
        for member in members:
            # Anything but the commonest of members takes the long way.
            if type(member) is int and 0 <= member < 2**31:
                continue
            if type(member) not in PLAIN_VALUES or type(member.type) not in self.dynamic.constraint.classes:
                return tuple(map(self.check_one, members))
        return tuple(members)

    def check_one(self, argument: object) -> object:
        if isinstance(argument, VALUES):
            return self.dynamic.check_one(argument)
        number = plain(argument)
        if type(number) is int and number == DYNAMIC:
            raise Mismatch("got DYNAMIC, where it needs the value itself, such as a `tensor.dim`")
        if type(number) is not int or not self.marker < number < -self.marker:
            wanted = "64-bit integers and index values" if self.marker == DYNAMIC else "32-bit integers and values"
            raise wrong(wanted, argument)
        self.check_static(number)
        return number

    def check_static(self, number: int) -> None:
        if self.holds_sizes and DYNAMIC < number < 0:
            raise Mismatch(negative_size(number))


class DiscardableField(Field):
    """The attributes that an op's definition doesn't declare. A snapshot is pairs of a name and a value's snapshot."""

    __slots__ = ("declared", "op", "unlisted")

    def __init__(self, op: str, declared: Mapping[str, str | None], unlisted: Collection[str]) -> None:
        """The `unlisted` have fields of their own, but may be given here too, since to MLIR they are discardable."""
        super().__init__("attributes", "optional")
        self.op, self.declared, self.unlisted = op, declared, unlisted

    def check(self, argument: object) -> object:
        """Pairs are taken as they are, since only opbuild makes them. A user gives a Mapping."""
        if type(argument) is Pairs:
            return argument
        if not isinstance(argument, Mapping):
            raise wrong("a dict from names to attributes", argument)
        return Pairs(self._pair(name, value) for name, value in argument.items())

    def add(self, pairs: Pairs | None, name: object, value: object) -> Pairs:
        if any(name == other for other, _ in pairs or ()):
            raise DuplicateFieldError(f"{self.op}: the attribute {name!r} is already set")
        return Pairs((*(pairs or ()), self._pair(name, value)))

    def _pair(self, given: object, value: object) -> tuple[str, object]:
        with blame(f"{self.op}: a discardable attribute's name"):
            name = attribute_name(given)
        if name in self.declared and name not in self.unlisted:
            if field := self.declared[name]:
                raise BuildError(f"{self.op}: {name} is one of the op's own attributes: set it with .{field}()")
            raise BuildError(f"{self.op}: {name} is computed from the operands, and can't be set")
        with blame(f"{self.op}: the attribute {name!r}"):
            return name, _codecs.codec(("any",)).check(value)


class Pairs(tuple[tuple[str, object], ...]):
    __slots__ = ()


class RegionField(Field):
    __slots__ = ("is_ordinary", "terminator")
    noun = "bodies"

    def __init__(
        self,
        name: str,
        arity: Arity = "single",
        *,
        terminator: str | None = None,
        required: bool | None = None,
        differs_on: tuple[int, ...] = (),
    ) -> None:
        super().__init__(name, arity, required=required, differs_on=differs_on)
        self.terminator, self.is_ordinary = terminator, arity == "single" and not differs_on

    def check_one(self, argument: object) -> object:
        if isinstance(argument, ir.Region):
            return Copied(argument, argument.owner)
        if not isinstance(argument, Region) and (not callable(argument) or isinstance(argument, type)):
            raise wrong("a function of the block's arguments, or an opbuild.Region", argument)
        return argument


class SuccessorField(Field):
    __slots__ = ()
    noun = "blocks"

    def check_one(self, argument: object) -> object:
        if not isinstance(argument, ir.Block):
            raise wrong("an ir.Block", argument)
        return argument
