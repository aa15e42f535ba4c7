"""Cloning and converting the workload's ops, by opbuild and by xDSL; a chain of rewrites; and passes over any op."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable
from functools import partial

from xdsl.dialects import builtin
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriteWalker, TypeConversionPattern, attr_type_rewrite_pattern

import opbuild
from benchmarks import with_opbuild, with_xdsl, workload
from examples.integer_ranges import ANY, transfer
from examples.split_complex import split_complex
from opbuild import analysis, ir, rewrite, types
from opbuild.dialects import arith, func

SHAPES = 64


def seconds(action: Callable[[], object]) -> float:
    gc.collect()
    start = time.process_time()
    action()
    return time.process_time() - start


def widened(type: ir.Type) -> ir.Type:
    return ir.Type.parse(str(type).replace("f32", "f64"))


def by_opbuild(units: int) -> dict[str, float]:
    """CPU seconds for each op."""
    module, building = workload.run(with_opbuild.functions, units, SHAPES)
    source = next(opbuild.walk(module, func.FuncOperation))
    block = source.body.blocks[0]

    def op_by_op(*arguments: ir.Value) -> None:
        mapping: dict[ir.Value, ir.Value] = dict(zip(block.arguments, arguments, strict=True))
        for operation in block:
            rewrite.clone(operation, mapping)

    with module.context, opbuild.module():
        times = {
            "clone, op by op": seconds(lambda: opbuild.function(*source.function_type.inputs)(op_by_op)),
            "clone, the whole function": seconds(lambda: rewrite.clone(source)),
            "convert": seconds(lambda: rewrite.convert(module, types=widened)),
        }
    return {"build": building} | {name: each / (units * workload.OPS_PER_UNIT) for name, each in times.items()}


class _Widen(TypeConversionPattern):
    @attr_type_rewrite_pattern
    def convert_type(self, type: builtin.Float32Type) -> builtin.Float64Type:
        return builtin.f64


def by_xdsl(units: int) -> dict[str, float]:
    with ir.Context(), ir.Location.unknown():
        function: Operation = with_xdsl.build([shape[:2] for shape in workload.shapes(units, SHAPES)])[0]
    module = builtin.ModuleOp([function])
    times = {
        "xDSL's clone": seconds(function.clone),
        "xDSL's type conversion": seconds(lambda: PatternRewriteWalker(_Widen(recursive=True)).rewrite_module(module)),
    }
    return {name: each / (units * workload.OPS_PER_UNIT) for name, each in times.items()}


def chain(length: int) -> float:
    """CPU seconds for each rewrite, when each makes the next one possible."""

    def fold(op: arith.AddIOperation) -> ir.Value | None:
        lhs, rhs = opbuild.constant_value(op.lhs), opbuild.constant_value(op.rhs)
        return arith.constant(lhs + rhs, op.result.type) if isinstance(lhs, int) and isinstance(rhs, int) else None

    def body() -> ir.Value:
        total = one = arith.constant(1, types.i32())
        for _ in range(length):
            total = arith.addi(total, one)
        return total

    with opbuild.module() as module:
        opbuild.function()(body)
    return seconds(lambda: rewrite.apply(module, [fold])) / length


# Twenty ops in two blocks of one function, with a loop, a call, and something to fold, to merge and to erase.
_UNIT = """^a{n}(%x{n}: i32, %z{n}: complex<f32>):
  %k{n} = arith.constant {n} : i32
  %twice{n} = arith.addi %k{n}, %k{n} : i32
  %p{n} = arith.muli %x{n}, %twice{n} : i32
  %q{n} = arith.muli %twice{n}, %x{n} : i32
  %dead{n} = arith.subi %p{n}, %x{n} : i32
  %l{n}:2 = scf.for %i = %x{n} to %p{n} step %q{n} iter_args(%t = %k{n}, %w = %z{n}) -> (i32, complex<f32>) : i32 {{
    %sum = arith.addi %t, %i : i32
    %rest = arith.remui %sum, %twice{n} : i32
    %square = complex.mul %w, %w : complex<f32>
    scf.yield %rest, %square : i32, complex<f32>
  }}
  %c{n} = arith.cmpi slt, %l{n}#0, %q{n} : i32
  cf.cond_br %c{n}, ^b{n}(%l{n}#1 : complex<f32>), ^a{next}(%p{n}, %z{n} : i32, complex<f32>)
^b{n}(%y{n}: complex<f32>):
  %called{n} = call @outside(%y{n}) : (complex<f32>) -> complex<f32>
  %re{n} = complex.re %called{n} : complex<f32>
  %im{n} = complex.im %y{n} : complex<f32>
  %made{n} = complex.create %im{n}, %re{n} : complex<f32>
  %same{n} = arith.xori %p{n}, %q{n} : i32
  %next{n} = arith.addi %same{n}, %l{n}#0 : i32
  %least{n} = arith.minsi %next{n}, %x{n} : i32
  cf.br ^a{next}(%least{n}, %made{n} : i32, complex<f32>)
"""


def over_any_op(ops: int) -> dict[str, float]:
    """CPU seconds for each op of one function that has so many."""
    units = ops // 20
    text = f"""func.func private @outside(complex<f32>) -> complex<f32>
      func.func @f(%x: i32, %z: complex<f32>) -> (i32, complex<f32>) {{
        cf.br ^a0(%x, %z : i32, complex<f32>)
        {"".join(_UNIT.format(n=n, next=n + 1) for n in range(units))}
      ^a{units}(%r: i32, %s: complex<f32>): return %r, %s : i32, complex<f32> }}"""

    def hull(a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
        return min(a[0], b[0]), max(a[1], b[1])

    passes: dict[str, Callable[[ir.Module], object]] = {
        "simplify": rewrite.simplify,
        "propagate": lambda module: analysis.propagate(module, transfer, hull, ANY),
        "convert, one type to two": split_complex,
    }
    return {name: seconds(partial(run, ir.Module.parse(text, ir.Context()))) / ops for name, run in passes.items()}
