"""The dialect of a small language: 64-bit integers, structs, and jumps between blocks."""

import enum
import operator

import opbuild
from opbuild import I1, I64, VerificationError, define, ir
from opbuild.define import Trait

dialect = define.Dialect("toy")


class Struct(define.Type, dialect=dialect, name="struct"):
    """`!toy.struct<"Point", ["x", "y"], [i64, i64]>`"""

    name: str
    fields: list[str]
    members: list[ir.Type]

    def verify(self) -> None:
        if len(self.fields) != len(self.members):
            raise VerificationError(f"{self.name} has {len(self.fields)} fields and {len(self.members)} types")


class Operator(enum.Enum):
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    FLOORDIV = "floordiv"
    MOD = "mod"


class Relation(enum.Enum):
    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LE = "le"
    GT = "gt"
    GE = "ge"


class Constant(define.Op, dialect=dialect, name="constant", traits=[Trait.CONSTANT]):
    value: int
    result: define.Result[I64] = define.inferred()


class Arithmetic(define.Op, dialect=dialect, name="arithmetic", traits=[Trait.NO_MEMORY_EFFECT]):
    """As Python's operator. It is not `PURE`, since a division may fail."""

    operator: Operator
    lhs: I64
    rhs: I64
    result: define.Result[I64] = define.inferred()

    def fold(self) -> ir.Value | None:
        match opbuild.constant_value(self.lhs), self.operator, opbuild.constant_value(self.rhs):
            case (_, Operator.ADD | Operator.SUB, 0) | (_, Operator.MUL | Operator.FLOORDIV, 1):
                return self.lhs
            case _, Operator.FLOORDIV | Operator.MOD, 0:
                return None
            case int(lhs), _, int(rhs) if abs(value := getattr(operator, self.operator.value)(lhs, rhs)) < 2**63:
                return Constant(value).result
        return None


class Compare(define.Op, dialect=dialect, name="compare", traits=[Trait.PURE]):
    relation: Relation
    lhs: I64
    rhs: I64
    result: define.Result[I1] = define.inferred()


class Make(define.Op, dialect=dialect, name="make", traits=[Trait.PURE]):
    """A struct of these members."""

    members: list[ir.Value]
    result: define.Result = define.result(Struct)

    def verify(self) -> None:
        struct, given = Struct.read(self.result.type), [each.type for each in self.members]
        if given != struct.members:
            raise VerificationError(f"{struct.name} needs {', '.join(map(str, struct.members))}")


class Get(define.Op, dialect=dialect, name="get", traits=[Trait.PURE]):
    """One member of a struct."""

    struct: ir.Value = define.operand(Struct)
    index: int
    result: define.Result = define.inferred()

    def infer(self) -> ir.Type:
        struct = Struct.read(self.struct.type)
        if not 0 <= self.index < len(struct.members):
            raise VerificationError(f"{struct.name} has no member {self.index}")
        return struct.members[self.index]

    def fold(self) -> ir.Value | None:
        made = opbuild.producer(self.struct, Make)
        return None if made is None else made.members[self.index]


class Jump(define.Op, dialect=dialect, name="jump"):
    target: ir.Block
    arguments: list[ir.Value]


class Choose(define.Op, dialect=dialect, name="choose"):
    """Goes on to one of two blocks, neither of which has arguments."""

    condition: I1
    then: ir.Block
    otherwise: ir.Block
