"""From the toy dialect to upstream's. A struct becomes its scalars; functions, calls and returns need no patterns."""

import toy

import opbuild
from opbuild import I64, ir, rewrite
from opbuild.dialects import arith, cf

PREDICATES = {"eq": "EQ", "ne": "NE", "lt": "SLT", "le": "SLE", "gt": "SGT", "ge": "SGE"}


def scalars(type: ir.Type) -> list[ir.Type]:
    struct = opbuild.view(type)
    return [each for member in struct.members for each in scalars(member)] if isinstance(struct, toy.Struct) else [type]


def constant(op: toy.Constant) -> ir.Value:
    return arith.constant(op.value, I64)


def arithmetic(op: toy.Arithmetic) -> ir.Value:
    match op.operator:
        case toy.Operator.ADD:
            return op.lhs + op.rhs
        case toy.Operator.SUB:
            return op.lhs - op.rhs
        case toy.Operator.MUL:
            return op.lhs * op.rhs
        case toy.Operator.FLOORDIV:
            return op.lhs // op.rhs
        case toy.Operator.MOD:
            return op.lhs % op.rhs


def compare(op: toy.Compare) -> ir.Value:
    return arith.cmpi(op.lhs, op.rhs, arith.CmpIPredicate[PREDICATES[op.relation.value]])


def make(op: toy.Make) -> list[ir.Value]:
    return [part for member in op.members for part in rewrite.parts(member)]


def get(op: toy.Get) -> list[ir.Value]:
    counts = [len(scalars(each)) for each in toy.Struct.read(op.struct.type).members]
    return rewrite.parts(op.struct)[sum(counts[: op.index]) :][: counts[op.index]]


def jump(op: toy.Jump) -> opbuild.View:
    return cf.br([part for each in op.arguments for part in rewrite.parts(each)], dest=op.target)


def choose(op: toy.Choose) -> opbuild.View:
    return cf.cond_br(op.condition, true_dest=op.then, false_dest=op.otherwise)


def lower(module: ir.Module) -> None:
    rewrite.simplify(module)
    rewrite.convert(
        module, [constant, arithmetic, compare, make, get, jump, choose], types=scalars, illegal=[toy.dialect]
    )
