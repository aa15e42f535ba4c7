"""Applies a user's schedule to a module that already has its checks."""

from __future__ import annotations

from collections.abc import Iterable

from opbuild._api.reading import operation_of
from opbuild._errors import Mismatch, VerificationError, blame
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import REJECTIONS, explain
from opbuild._host.structure import listed, operations_in, producers_of
from opbuild._queries.symbols import signature_of
from opbuild.dialects import builtin, func
from opbuild.jit import _passes
from opbuild.jit._ir import before, is_made_by, operations, qualified, symbols, text
from opbuild.jit._runtime import REQUIRE

_MAIN = "__transform_main"
# They can't fail, so they can be moved up to their operands.
_MOVABLE = qualified(
    affine="apply", arith="addi cmpi constant extsi index_cast maxsi minsi muli ori subi", tensor="dim"
)


def verify(operation: ir.Operation) -> None:
    try:
        operation.verify()
    except REJECTIONS as error:
        raise VerificationError(f"jit.compile: {explain(error, located=True)}") from None


def listing(names: Iterable[str]) -> str:
    return ", ".join(f"@{name}" for name in list(names)[:20]) or "none"


class Schedule:
    """A copy of the schedule's module in the active Context, and the sequence to start at."""

    def __init__(self, schedule: object) -> None:
        with blame("jit.compile: schedule"):
            given = operation_of(schedule, "an ir.Module or a transform.named_sequence")
            root = given.parent if given.name == "transform.named_sequence" else given
            if root is None or root.name != "builtin.module":
                raise Mismatch(f"expects an ir.Module, or a transform.named_sequence in one, got {given.name}")
            verify(root.operation)
            if root.context is ir.Context.current:
                self._script = _passes.copy_of(root.operation)
            else:
                self._script = ir.Module.parse(
                    root.operation.get_asm(enable_debug_info=True, print_generic_op_form=True)
                )
            self._script.operation.attributes["transform.with_named_sequence"] = ir.UnitAttr.get()
            found = {text(each, "sym_name"): each for each in operations(self._script, "transform.named_sequence")}
            only = next(iter(found)) if len(found) == 1 else _MAIN
            self._name = text(given, "sym_name") if given.name != root.name else only
            if self._name not in found:
                raise Mismatch(f"expects one transform.named_sequence, or one called @{_MAIN}, got {listing(found)}")

    def apply(self, module: ir.Module) -> None:
        """The checks call through a value meanwhile, so that the schedule finds only the user's functions and calls."""
        settle_checks(module)
        declaration = symbols(module)[REQUIRE]
        type = signature_of(declaration)
        for call in _checks_in(module):
            with before(call):
                func.call_indirect(builtin.unrealized_conversion_cast([], [type])[0], listed(call.operands))
            call.erase()
        declaration.detach_from_parent()
        sequences = operations(self._script, "transform.named_sequence")
        _passes.transform(module, next(each for each in sequences if text(each, "sym_name") == self._name))
        ir.InsertionPoint(module.body).insert(declaration)
        for call in operations(module, "func.call_indirect"):
            callee, *arguments = listed(call.operands)
            if callee.type == type and is_made_by(callee, "builtin.unrealized_conversion_cast"):
                with before(call):
                    func.call(arguments, REQUIRE, [])
                call.erase()


def _checks_in(root: ir.Module) -> list[ir.Operation]:
    return [each for each in operations(root, "func.call") if text(each, "callee") == REQUIRE]


def settle_checks(module: ir.Module) -> None:
    """Make checks safe from canonicalization, which gives a producer the static sizes that its consumer expects.

    Each check then reads its sizes from where they come from, and stands before all that it doesn't depend on.
    """
    if _checks_in(module):
        _passes.run(module, "resolve-shaped-type-result-dims")
    for block in {bindings.block_of(each) for each in _checks_in(module)}:
        members = operations_in(block) if block else []
        order = {bindings.address(each): position for position, each in enumerate(members)}
        # The position of the op that each moved op now follows. Checks keep their order, and their place among effects.
        barrier = -1
        for position, operation in enumerate(members):
            is_check = operation.name == "func.call" and text(operation, "callee") == REQUIRE
            if not is_check and operation.name not in _MOVABLE:
                is_on_tensors = operation.name.startswith(("tensor.", "linalg.", "arith.", "math.")) or any(
                    isinstance(each.type, ir.RankedTensorType) for each in operation.results
                )
                barrier = barrier if is_on_tensors and len(operation.results) else position
                continue
            sources = (order.get(bindings.address(each), -1) for each in producers_of(listed(operation.operands)))
            after = max([barrier, *sources])
            anchor = next(
                each for each in range(after + 1, position + 1) if order[bindings.address(members[each])] == each
            )
            if anchor != position:
                operation.move_before(members[anchor])
                order[bindings.address(operation)] = after
            barrier = after if is_check else barrier
