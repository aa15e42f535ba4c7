"""What the generator and the runtime both know of TensorFlow. It needs neither the bindings nor TensorFlow."""

from __future__ import annotations

import enum
import importlib
import operator
from typing import Any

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


def proto_field(kind: AttrType) -> str:
    """The field in which TensorFlow's `AttrValue`, or its list, holds a kind."""
    return kind.name[0].lower() if kind <= AttrType.Bool else kind.name.lower()


# Each element type's number in TensorFlow's `DataType`, its spelling in MLIR, and the stem of its reference type's.
DTYPES = (
    (1, "f32", "f32"),
    (2, "f64", "f64"),
    (3, "i32", "int32"),
    (4, "ui8", "uint8"),
    (5, "i16", "int16"),
    (6, "i8", "int8"),
    (7, "!tf_type.string", "string"),
    (8, "complex<f32>", "complex64"),
    (9, "i64", "int64"),
    (10, "i1", "bool"),
    (11, "!tf_type.qint8", "qint8"),
    (12, "!tf_type.quint8", "quint8"),
    (13, "!tf_type.qint32", "qint32"),
    (14, "bf16", "bfloat16"),
    (15, "!tf_type.qint16", "qint16"),
    (16, "!tf_type.quint16", "quint16"),
    (17, "ui16", "uint16"),
    (18, "complex<f64>", "complex128"),
    (19, "f16", "half"),
    (20, "!tf_type.resource", "resource"),
    (21, "!tf_type.variant", "variant"),
    (22, "ui32", "uint32"),
    (23, "ui64", "uint64"),
    (24, "f8E5M2", "float8e5m2"),
    (25, "f8E4M3FN", "float8e4m3fn"),
    (26, "f8E4M3FNUZ", "float8e4m3fnuz"),
    (27, "f8E4M3B11FNUZ", "float8e4m3b11fnuz"),
    (28, "f8E5M2FNUZ", "float8e5m2fnuz"),
    (29, "i4", "int4"),
    (30, "ui4", "uint4"),
    (31, "i2", "int2"),
    (32, "ui2", "uint2"),
    (33, "f4E2M1FN", None),
)


def import_tensorflow(subject: str, module: str = "tensorflow") -> Any:
    """One of TensorFlow's modules, which have no static types."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BuildError(f"{subject} needs TensorFlow: pip install 'opbuild[tensorflow]' ({error})") from None
