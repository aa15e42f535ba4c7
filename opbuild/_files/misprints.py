"""Tells, for the common ops whose custom form can lose something, whether it would."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opbuild._errors import BuildError
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry, rules


def _has_no_operands(operation: ir.Operation) -> bool:
    return not len(operation.operands)


def _hides_more_than_one_op(operation: ir.Operation) -> bool:
    """MLIR 19 shows a body of one op as that op's name, whatever the body yields."""
    if bindings.version()[0] >= 22 or len(held := operation.regions[0].blocks[0].operations) != 2:
        return False
    return structure.listed(held[1].operands) != structure.listed(held[0].results)


def _has_uneven_bounds(operation: ir.Operation) -> bool:
    return len(set(list(ir.DenseI32ArrayAttr(operation.attributes["operandSegmentSizes"]))[:3])) > 1


def _is_odd_mask(operation: ir.Operation) -> bool:
    """The parser takes the results for those of the masked op, and the passthru for one like the first."""
    held = operation.regions[0].blocks[0].operations
    yielded = [value.type for value in held[len(held) - 1].operands]
    passthru = [value.type for value in operation.operands][1:]
    return yielded != operation.results.types or passthru not in ([], yielded[:1])


def _hides_attributes(product: ir.Operation) -> bool:
    """Without an accumulator, none is shown."""
    shown = len(product.operands) == 3
    return not shown and (len(product.attributes) > 1 or "<add>" not in str(product.attributes["kind"]))


_TESTS: dict[str, Callable[[ir.Operation], bool]] = {
    # A list that may be empty, though its syntax needs a member.
    "affine.delinearize_index": lambda operation: not len(operation.results),
    "linalg.generic": _has_no_operands,
    "llvm.getelementptr": lambda operation: not len(ir.DenseI32ArrayAttr(operation.attributes["rawConstantIndices"])),
    "tosa.yield": _has_no_operands,
    # Something that isn't shown.
    "gpu.launch": lambda op: not len(op.results) and str(op.operands[0].type) == "!gpu.async.token",
    "linalg.map": _hides_more_than_one_op,
    "linalg.reduce": _hides_more_than_one_op,
    "llvm.switch": lambda operation: len(operation.successors) == 1 and "case_values" in operation.attributes,
    "scf.parallel": _has_uneven_bounds,
    "vector.mask": _is_odd_mask,
    "vector.outerproduct": _hides_attributes,
    # The parser can abort on what the printer writes, so it can't be asked.
    "acc.routine": lambda operation: "[]" in map(str, bindings.attributes_of(operation).values()),
    **dict.fromkeys(("wasmssa.func", "wasmssa.global"), lambda operation: True),
}


def is_tested(name: str) -> bool:
    return name in _TESTS or (name.startswith("linalg.") and name not in ("linalg.yield", "linalg.index"))


def has_any(name: str, operations: Sequence[ir.Operation]) -> bool:
    """Whether any of some ops of one name, which have passed the verifier, would be misprinted."""
    if name in _TESTS:
        return operations[0].context.is_registered_operation(name) and any(map(_TESTS[name], operations))
    if is_tested(name) and len(operations[0].regions) and (spec := registry.find(name)) is not None:
        fill = rules.of(spec).implied_body
        return fill is not None and not _bodies_are_implied(operations, fill)
    return False


def _bodies_are_implied(operations: Sequence[ir.Operation], fill: Callable[[ir.Operation], None]) -> bool:
    """A named linalg op's body isn't printed: the parser makes it anew."""
    implied = set()
    for operation in operations:
        attributes = bindings.attributes_of(operation)
        outline = _outline(operation)
        if (key := (outline, *attributes.items())) in implied:
            continue
        with operation.context, operation.location as location:
            operands, types = structure.listed(operation.operands), operation.results.types
            probe = bindings.create(operation.name, types, operands, attributes, None, 1, location, False, False)
            try:
                fill(probe)
                if _outline(probe) != outline:
                    return False
            except BuildError:
                return False
            finally:
                probe.erase()
        implied.add(key)
    return True


def _outline(operation: ir.Operation) -> tuple[object, ...]:
    """What an op's one block computes, in a form that can be compared with another's."""
    block = operation.regions[0].blocks[0]
    values, held = structure.listed(block.arguments), block.operations
    outline: list[object] = list(block.arguments.types)
    for each in [held[index].operation for index in range(len(held))]:
        sources = [values.index(value) if value in values else None for value in structure.listed(each.operands)]
        outline.append((each.name, *sources, *bindings.attributes_of(each).items(), *each.results.types))
        values += structure.listed(each.results)
    return tuple(outline)
