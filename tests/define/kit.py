"""A dialect with every kind of field, for the tests."""

import enum
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Generic, Literal, TypeVar

import opbuild
from opbuild import F32, I1, I32, Index, MemRef, Sum, Tensor, TensorValue, VerificationError, define, ir
from opbuild.define import Trait

kit = define.Dialect("pykit")

T = TypeVar("T", bound=ir.Value)
E = TypeVar("E", bound=ir.Value)
M = TypeVar("M")
K = TypeVar("K")
N = TypeVar("N")


class Rounding(enum.Enum):
    UP = enum.auto()
    DOWN = enum.auto()


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Token(define.Type, dialect=kit, name="token"): ...


class Residue(define.Type, dialect=kit, name="residue"):
    modulus: int

    def verify(self) -> None:
        if self.modulus < 1:
            raise VerificationError(f"modulus must be positive, got {self.modulus}")


class Pack(define.Type, dialect=kit, name="pack"):
    members: list[ir.Type]


class Layout(define.Attribute, dialect=kit, name="layout"):
    sizes: list[int]
    ring: Residue
    label: str | None = None
    rounding: Rounding = Rounding.UP
    scale: float = 1.0


class Options(define.Attribute, dialect=kit, name="options"):
    fast: bool = False
    access: Access | None = None


class Negate(define.Op, dialect=kit, name="negate", traits=[Trait.PURE]):
    """The additive inverse."""

    input: ir.Value = define.operand(Residue)
    note: str | None = None
    result: define.Result = define.inferred()

    def infer(self) -> ir.Type:
        return self.input.type

    def verify(self) -> None:
        if self.note == "bad":
            raise VerificationError("note is bad")

    def fold(self) -> ir.Value | None:
        inner = opbuild.producer(self.input, Negate)
        return None if inner is None else inner.input


class Binary(define.Op, Generic[T], dialect=kit, traits=[Trait.PURE]):
    lhs: T
    rhs: T
    result: define.Result[T] = define.inferred()


class Add(Binary[T], name="add", traits=[Trait.COMMUTATIVE]): ...


class Constant(define.Op, dialect=kit, name="constant", traits=[Trait.CONSTANT]):
    value: int = define.attribute(I32)
    result: define.Result[I32] = define.inferred()


class Cast(define.Op, dialect=kit, name="cast"):
    source: TensorValue | I32
    result: define.Result = define.result(Residue, ir.FloatType)


class Product(define.Op, Generic[E, M, K, N], dialect=kit, name="product", traits=[Trait.PURE]):
    lhs: Tensor[E, M, K]
    rhs: Tensor[E, K, N]
    result: define.Result[Tensor[E, M, N]] = define.inferred()


class Join(define.Op, Generic[M, N], dialect=kit, name="join", traits=[Trait.PURE]):
    first: Tensor[F32, M]
    second: Tensor[F32, N]
    result: define.Result[Tensor[F32, Sum[M, N]]] = define.inferred()


class Many(define.Op, dialect=kit, name="many"):
    inputs: Sequence[I32]
    mask: I1 | None = None
    groups: Sequence[Sequence[ir.Value]] = ()
    _: KW_ONLY
    outputs: define.Results[I32]
    token: define.Result | None = None


class Settings(define.Op, dialect=kit, name="settings"):
    rounding: Rounding
    layout: Layout | None = None
    access: Access = Access.READ
    mode: Literal["same", "valid"] = "same"
    exact: bool = False
    ring: Residue | None = None
    steps: list[int] | None = None
    names: list[str] | None = None
    orders: list[Rounding] | None = None
    ratio: float = define.attribute(F32, key="theRatio", default=0.5)
    element: ir.Type | None = None
    map: ir.AffineMap | None = None


class Store(define.Op, dialect=kit, name="store", traits=[define.writes("buffer")]):
    value: F32
    buffer: MemRef[F32, Any]


class Load(define.Op, dialect=kit, name="load", traits=[define.reads("buffer")]):
    buffer: MemRef[F32, Any]
    result: define.Result[F32] = define.inferred()


class Yield(define.Op, dialect=kit, name="yield", traits=[Trait.RETURN_LIKE, Trait.PURE]):
    values: list[ir.Value]


class Repeat(
    define.Op,
    dialect=kit,
    name="repeat",
    traits=[
        Trait.RECURSIVELY_PURE,
        Trait.SINGLE_BLOCK,
        define.Loop(body="body", lower_bounds="start", upper_bounds="stop", inits="inits"),
        define.Flow({"inits": "body results", "body": "body results"}),
    ],
):
    start: Index
    stop: Index
    inits: list[ir.Value]
    body: define.Region = define.region(arguments=[Index, "inits"], terminator=Yield)
    results: define.Results = define.inferred()

    def infer(self) -> list[ir.Type]:
        return [each.type for each in self.inits]


class Either(define.Op, dialect=kit, name="either", traits=[define.Flow({"then": "results", "otherwise": "results"})]):
    condition: I1
    then: define.Region = define.region(terminator=Yield)
    otherwise: define.Region = define.region(terminator=Yield)
    results: define.Results = define.yielded()


class Return(define.Op, dialect=kit, name="return", traits=[Trait.RETURN_LIKE]):
    values: list[ir.Value]

    def verify(self) -> None:
        if len(self.values) > 1:
            raise VerificationError("takes at most one value")


class Function(define.Op, dialect=kit, name="function", traits=[Trait.FUNCTION]):
    sym_name: str
    function_type: ir.FunctionType
    body: define.Region = define.region(terminator=Return)


class Call(define.Op, dialect=kit, name="call", traits=[define.Call(callee="callee", arguments="arguments")]):
    callee: define.Symbol
    arguments: list[ir.Value]
    results: define.Results


class Jump(define.Op, dialect=kit, name="jump"):
    target: ir.Block
    arguments: list[ir.Value]
