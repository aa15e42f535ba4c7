"""The classes of the values that opbuild hands out. Each equals and hashes as the bindings' own value does.

A value is known only when the IR runs, so Python's `if` and `==` can't ask about it. Left alone they would answer all
the same, and one branch would silently be all that is built.
"""

from __future__ import annotations

from numbers import Number
from typing import TYPE_CHECKING, Any, TypeVar

from opbuild._codecs.base import plain
from opbuild._errors import BuildError, describe, shorten
from opbuild._host.bindings import ir
from opbuild._ops.operators import Operators

_Value = TypeVar("_Value", bound=ir.Value)
_same: Any = ir.Value.__eq__

HOW_TO_COMPARE = "compare values with arith.cmpi, arith.cmpf or arrays.equal"


class _Guarded:
    __slots__ = ()

    if TYPE_CHECKING:
        type: Any

    def __bool__(self) -> bool:
        element = self.type
        while isinstance(element, ir.ShapedType):
            element = element.element_type
        if isinstance(element, ir.IntegerType) and element.width == 1:
            raise BuildError(
                f"a value of type {shorten(self.type)} is known only when the IR runs, so Python's `if`, `while`, "
                "`not`, `and` and `or` can't test it: use arith.select, scf.if_, or `&`, `|` and `~`. "
                "To ask whether there is a value, write `is not None`"
            )
        return True

    def __eq__(self, other: object) -> bool:
        if isinstance(other, ir.Value):
            return bool(_same(self, other))
        # Lists of sizes mix integers with index values, and are compared.
        is_numeric = isinstance(plain(other), Number) or hasattr(other, "__array_interface__")
        if is_numeric and not isinstance(self.type, ir.IndexType):
            raise BuildError(
                f"`==` and `!=` tell whether two values are the same one, and can't compare a value of type "
                f"{shorten(self.type)} with {describe(other)}: {HOW_TO_COMPARE}"
            )
        return False

    __hash__: Any = ir.Value.__hash__


def _subclass(base: type) -> Any:
    """The bindings allow a class only one base, so the methods are copied in. To a checker, it is the base."""
    methods = {name: each for source in (Operators, _Guarded) for name, each in vars(source).items()}
    return type(base.__name__, (base,), {**methods, "__slots__": ("_keep", "_scope"), "__doc__": base.__doc__})


HANDED: dict[type, Any] = {base: _subclass(base) for base in (ir.OpResult, ir.BlockArgument)}
"""By the bindings' class, the one that is handed out in its place."""
PLAIN_VALUES = frozenset((ir.Value, *HANDED, *HANDED.values()))


def hand_out(value: _Value, keep: object = None) -> _Value:
    """The value as users get it. One whose class a user's own caster chose is left alone.

    `keep` is whatever keeps its module alive, which the bindings' values don't.
    """
    kind: type = type(value)
    if kind is ir.Value:
        kind = ir.BlockArgument if isinstance(value.owner, ir.Block) else ir.OpResult
    if kind not in HANDED:
        return value
    handed = HANDED[kind](value)
    handed._keep = keep
    return handed  # type: ignore[no-any-return]  # its class is made at run time
