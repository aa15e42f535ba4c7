"""A dialect that MLIR doesn't know, whose ops have specs and roles."""

import opbuild
from opbuild._ops import rules
from opbuild._ops.fields import AttributeField, OperandField, RegionField, ResultField, SuccessorField
from opbuild._ops.spec import Spec
from opbuild._queries import roles
from opbuild.dialects import arith


def op(name, traits, *fields, has=()):
    spec = Spec(f"own.{name}", *fields, traits=traits)
    type(name, (opbuild.View,), {"__slots__": ()}, spec=spec)
    roles.state(spec, *has)
    return spec


def values(name):
    return OperandField(name, arity="variadic")


RESULTS = ResultField("results", arity="variadic")
op(
    "func",
    "function isolated symbol",
    RegionField("body", terminator="own.return"),
    AttributeField("sym_name", ("symbol_name",)),
    AttributeField("function_type"),
)
op("return", "terminator pure", values("operands"))
op("yield", "terminator pure speculatable", values("operands"))
op("call", "call", ResultField("results", arity="variadic"), values("arguments"), AttributeField("callee", ("symbol",)))
op("jump", "terminator branch pure", values("passed"), SuccessorField("to"))
op(
    "fork",
    "terminator branch pure operand_segments",
    OperandField("condition"),
    values("no_operands"),
    values("yes_operands"),
    SuccessorField("yes_dest"),
    SuccessorField("no_dest"),
)
op("mystery", "terminator branch operand_segments", values("a"), values("b"), SuccessorField("x"), SuccessorField("y"))
op("spin", "loop", RegionField("body"))
op(
    "repeat",
    "recursively_pure single_block",
    RESULTS,
    values("inits"),
    RegionField("body", terminator="own.yield"),
    has=[roles.Loop("body", inits="inits"), roles.Flow({"inits": "body results", "body": "body results"})],
)
op("times", "loop", OperandField("count"), RegionField("body"), has=[roles.Loop("body", upper_bounds="count")])
op("meet", "pure speculatable idempotent", ResultField("result"), OperandField("lhs"), OperandField("rhs"))
op("add", "pure speculatable commutative", ResultField("result"), OperandField("lhs"), OperandField("rhs"))
op("negate", "pure speculatable involution", ResultField("result"), OperandField("input"))
op("tag", "pure", ResultField("result"), AttributeField("label"))
op("peek", "reads:cell", ResultField("result"), OperandField("cell"))
op("roll", "", ResultField("result"))
TWICE = op("twice", "pure", ResultField("result"), OperandField("input"))


def fold_twice(operation):
    return [arith.addi(operation.operands[0], operation.operands[0])]


rules._declare("fold", ["own.twice"])(fold_twice)
