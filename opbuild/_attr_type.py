"""`opbuild.AttrType`, which needs neither the bindings nor TensorFlow."""

from __future__ import annotations

import enum
import operator

from opbuild._errors import BuildError


class AttrType(enum.IntEnum):
    """The kind of a TensorFlow attribute, or of a list attribute's members, numbered as the C API's `TF_AttrType`.

    `AttrType(n)` keeps a number that has no name here, so a kind from a later TensorFlow passes through unchanged.
    """

    String = 0
    Int = 1
    Float = 2
    Bool = 3
    Type = 4
    Shape = 5
    Tensor = 6
    Placeholder = 7
    Func = 8

    @classmethod
    def _missing_(cls, value: object) -> AttrType:
        if not hasattr(value, "__index__"):
            raise BuildError(f"AttrType expects an integer, got {value!r}")
        number = operator.index(value)
        unknown = int.__new__(cls, number)
        unknown._name_, unknown._value_ = f"Unrecognized({number})", number
        return unknown

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"AttrType.{self.name}" if self.name in AttrType.__members__ else f"AttrType({self.value})"

    def __format__(self, specification: str) -> str:
        return format(self.name, specification)

    def __reduce_ex__(self, protocol: object) -> tuple[type[AttrType], tuple[int]]:
        return AttrType, (self.value,)
