"""The checks at a function's start: its parameters' named sizes agree, and there is stack left to recurse."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from opbuild._host.bindings import ir
from opbuild._host.structure import listed, operations_in
from opbuild._static import named_sizes
from opbuild.dialects import func
from opbuild.jit import _runtime, _sizes
from opbuild.jit._checks.checker import Checker
from opbuild.jit._ir import is_defined, operations, symbols, text

_Place: TypeAlias = tuple[int, int]
Equations: TypeAlias = list[tuple[str, _Place, list[tuple[int, list[_Place]]]]]


def equations_in(module: ir.Operation) -> dict[str, Equations]:
    """By function, for the user's own module. The IR has no place for names of sizes."""
    functions = [each for each in operations_in(module.regions[0].blocks[0]) if each.name == "func.func"]
    return {text(each, "sym_name"): named_sizes.equations(each) for each in functions}


def check_named_sizes(check: Checker, module: ir.Module, equations: Mapping[str, Equations]) -> None:
    for name, function in symbols(module).items():
        if not equations.get(name):
            continue
        block = function.regions[0].blocks[0]
        arguments = listed(block.arguments)
        with ir.InsertionPoint.at_block_begin(block), function.location:
            for label, (parameter, axis), terms in equations[name]:
                products = [
                    [factor, *(_sizes.size(arguments[n], each) for n, each in places)] for factor, places in terms
                ]
                wanted = _sizes.total(_sizes.multiply(factors[0], _sizes.product(factors[1:])) for factors in products)
                complaint = f"dimension {axis} of argument {parameter} has size {{0}}, but {label} is {{1}}"
                check.equal(_sizes.size(arguments[parameter], axis), wanted, complaint)


def check_recursion(check: Checker, module: ir.Module) -> None:
    functions = {name: each for name, each in symbols(module).items() if is_defined(each)}
    callees = {}
    for name, function in functions.items():
        calls = operations(function, "func.call", "func.call_indirect", "llvm.call")
        # A call through a value may reach any function.
        callees[name] = {
            text(each, "callee") if "callee" in each.attributes else name for each in calls
        } & functions.keys()
    # What is left once the functions that call no others are taken away, again and again, is on or above a cycle.
    while leaves := {name for name, called in callees.items() if not called}:
        callees = {name: called - leaves for name, called in callees.items() if called}
    for name in callees:
        _runtime.declare(module, _runtime.GUARD_STACK)
        with ir.InsertionPoint.at_block_begin(functions[name].regions[0].blocks[0]), functions[name].location:
            func.call(
                [_sizes.index(check.code("the calls are nested too deeply for the stack"))], _runtime.GUARD_STACK, []
            )
