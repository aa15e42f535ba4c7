"""A faulty definition is refused where the class is defined, by the field's name."""

import re

import pytest

from opbuild import BuildError
from opbuild._ops.spec import specs

HEAD = """
import enum, typing
from opbuild import *
from opbuild import define
from opbuild.define import Trait
d = define.Dialect("faulty")
class Plain(define.Op, dialect=d, name="plain"): ...
"""

FAULTS = {
    "x: set[int]": "x has the annotation set[int], which is no value",
    "x: dict[str, int]": "x is a dictionary, whose values are read as attributes",
    "x: int = 2**63": "x has a default that it can't take: it expects an i64 from -9223372036854775808 to",
    "x: int = define.attribute(I8, default=200)": "x has a default that it can't take: it expects an i8 from -128 to",
    "x: Missing": "x has an annotation that can't be evaluated: name 'Missing' is not defined",
    "x = define.operand()": "x needs an annotation",
    "x: define.Result = define.inferred": "x is given define.inferred itself: call it",
    "x: define.Region = define.region(arguments=Index)": "x: arguments expects a list, or a function of the op",
    "x: define.Region = define.region(arguments='y')": "x: arguments expects a list, or a function of the op",
    "__init__ = lambda self: None": "has __init__, which would never run",
    "x: int = define.operand()": "x is annotated as an attribute, but given define.operand()",
    "x: ir.Value = define.inferred()": "x is annotated as an operand, but given define.inferred()",
    "x: ir.Value = define.operand(int)": "x expects its types to be given as a define.Type class",
    "x: ir.Value = None": "x can have no default but None, if it is annotated with `| None`",
    "x: Tensor[F32, 4]": "x expects each dimension to be",
    "x: int = 'a'": "x has a default that it can't take: it expects an i64",
    "x: int = define.attribute(F32)": "x expects a type such as I32 for its numbers",
    "x: int; y: int = define.attribute(key='x')": "x has the key x, as another attribute does",
    "x: define.Result = define.inferred()": "x is inferred, but nothing gives its type",
    "x: define.Results = define.yielded()": "x is yielded, so it must be the only result",
    "x: define.Region = define.region(terminator=Plain)": "x expects a terminator's class",
    "x: define.Region = define.region(arguments=['y'])": "x: arguments expects annotations such as Index",
    "x: define.Regions; y: define.Region": "x is a list, so it must come after the other regions",
    "x: ir.Block; y: ir.Block; z: list[ir.Value]": "x is a successor, so say what it is passed",
    "x: ir.Block; y: define.Result": "y is a result, which a terminator can't have",
    "x: enum.Enum('Axis', 'n N')": "x has an enum in which both <Axis.n: 1> and <Axis.N: 2> would be written n",
    "x: enum.Flag('Use', 'NONE')": "x has an enum in which both <Use.NONE: 1> and <Use: 0> would be written none",
    "x: int = define.attribute(I1, default=-1)": "x has a default that it can't take: it expects an i1 from 0 to 1",
    "x: define.Results; y: define.Results; infer = print": "can't infer x and y, since one list of types",
    "x: list[list[I32]]; x_segments: int": "x_segments has the key x_segments, as another attribute does",
    "loc: int": "loc can't be a field's name",
    "operation: int": "operation can't be a field's name",
    "traits=[define.reads('y')]": "define.reads names y, which is not an operand or a result",
    "traits=[Trait.PURE, define.writes()]": "is pure, and yet writes memory",
    "traits=[define.Loop(body='y')]": "Loop names y, which is not a region",
    "traits=['pure']": "traits expects a define.Trait",
    "traits=[Trait.SYMBOL]": "is a symbol, so it needs the field `sym_name: str`",
}


def define(source):
    exec(f"from __future__ import annotations\n{HEAD}{source}", {"__name__": "faulty"})


@pytest.mark.parametrize("fault", FAULTS)
def test_an_op(fault):
    keywords, body = (fault, "...") if fault.startswith("traits") else ("", fault)
    with pytest.raises(BuildError, match=f"^class Bad: {re.escape(FAULTS[fault])}"):
        define(f"class Bad(define.Op, dialect=d, name='bad', {keywords}): {body}")
    assert "faulty.bad" not in specs


OTHERS = {
    "class Bad(define.Op, dialect=d, name='b', traits=[Trait.SYMBOL]): sym_name: int": "class Bad: is a symbol, so it",
    "class Base(define.Op): x: int = 1\nclass Bad(Base): x = 2": "class Bad: x needs an annotation",
    "class Ptr(define.Type, dialect=d, name='ptr'): ...\nclass Bad(Ptr): ...": "class Bad: can't derive from the class",
    "class Bad(define.Op, dialect=d, name='plain'): ...": "class Bad: name is taken: Plain is faulty.plain",
    "class Bad(define.Op, name='bad'): ...": "class Bad: dialect expects a define.Dialect, got None",
    "class Bad(define.Op, dialect=d, name='a b'): ...": "class Bad: name expects letters",
    "class Bad(define.Op, dialect=d, name='faulty.bad'): ...": "class Bad: name leaves out the dialect's own",
    "class Bad(define.Type, dialect=d, name='bad'):\n def __post_init__(self): ...": "class Bad: has __post_init__",
    "class Bad(Plain, name='bad'): ...": "class Bad: can't derive from the class of faulty.plain",
    "class Bad(define.Type, dialect=d, name='bad'): x: ir.Value": "class Bad: x expects to be annotated as int",
    "class Bad(define.Type, dialect=d, name='bad'): type: int": "class Bad: type can't be a field's name",
    "class Bad(define.Attribute, dialect=d, name='bad'): x: int = 0.5": "class Bad: x expects an integer",
    "define.Dialect('arith')": "Dialect: arith is the name of one of MLIR's own dialects",
    "define.Dialect('a.b')": "Dialect: name expects a word",
    "@define.verify\ndef f(op): ...": "define.verify: f needs op annotated with an op's view class",
    "from opbuild.dialects import arith\n@define.fold\ndef f(op: arith.AddIOperation): ...": "define.fold: f is",
}


@pytest.mark.parametrize("source", OTHERS)
def test_anything_else(source):
    with pytest.raises(BuildError, match=f"^{re.escape(OTHERS[source])}"):
        define(source)


def test_a_verifier_of_a_type_that_answers_false_is_not_taken_to_pass():
    with pytest.raises(BuildError, match=r"^!faulty\.odd: verify must raise a VerificationError or return None"):
        define("class Odd(define.Type, dialect=d, name='odd'):\n n: int\n def verify(self): return False\nOdd(2)")


def test_an_operand_that_was_declared_by_its_type_alone():
    source = """
class Odd(define.Type, dialect=d, name="odd"): ...
class Use(define.Op, dialect=d, name="use"): x: Odd
with module(dialects=[d]):
    function(I32)(lambda x: Use(x))
"""
    with pytest.raises(BuildError, match=re.escape("is declared `ir.Value = define.operand(Odd)`")):
        define(source)


def test_a_field_reads_as_it_was_given():
    source = """
class Big(define.Op, dialect=d, name="big"): n: int
with module(dialects=[d]):
    op = Big(2**63 - 1)
    assert op.n == 2**63 - 1
    """
    with pytest.raises(BuildError, match=r"^faulty\.big: n expects an i64 from"):
        define(f"{source}Big(2**63)")
    with pytest.raises(AttributeError, match=r"^faulty\.big: n can't be assigned"):
        define(f"{source}op.n = 1")
