"""For each op whose shapes the plugin follows, how its fields go to the shape functions that its rule uses too."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from opbuild._plugin.calls import Call
from opbuild._plugin.values import CARRIERS, Seen, Unseen, carried, seen
from opbuild._shapes import loops, sizes, tensors, views
from opbuild._shapes.algebra import is_named
from opbuild._shapes.sizes import DYNAMIC, OPEN, Shape

Rule: TypeAlias = Callable[[Call], list[Seen]]
"""Gives what is known of the results. It raises the runtime's `BuildError`, or `Unseen`."""

RULES: dict[str, Rule] = {}


def rule(*ops: str) -> Callable[[Rule], Rule]:
    def declare(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, function))
        return function

    return declare


def rule_of(op: str) -> Rule | None:
    return RULES.get(op) or (_convolved if loops.convolution(op) else None)


def shaped(call: Call, name: str) -> Seen:
    """An operand that must be a tensor or a memref. mypy itself reports any other."""
    if (operand := call.operand(name)).container in ("", "vector"):
        raise Unseen
    return replace(operand, container="memref") if call.op.startswith("memref.") else operand


def stated(call: Call, name: str = "result") -> Seen | None:
    """A result's type as it is stated, or None if it is inferred."""
    if call.lacks(name):
        return None
    annotation = call.annotation(name)
    return Seen() if annotation is None else seen(annotation)


def _result(call: Call, name: str, source: Seen, shape: Shape, why: str, *, exact: bool = False) -> list[Seen]:
    if (given := stated(call)) is None:
        return [replace(source, sizes=shape)]
    sizes.check_shape(call.op, "result", given, shape, why, exact=exact)
    sizes.check_element(call.op, "result", given.element_type, name, source.element_type)
    return [given]


def _new_shape(call: Call, name: str, spelling: str) -> Shape:
    for size in (shape := call.sizes(name)):
        if DYNAMIC < size < 0:
            raise sizes.refusal(call.op, spelling, sizes.negative_size(size))
    return shape


# Reshapes and slices


def _groups(call: Call) -> list[list[int]]:
    return list(map(call.integers, call.members(call.argument("reassociation"))))


@rule("tensor.collapse_shape", "memref.collapse_shape")
def _collapsed(call: Call) -> list[Seen]:
    source, groups = shaped(call, "src"), _groups(call)
    shape = views.collapsed(call.op, source.of_rank(sum(map(len, groups))).shape, groups)
    return _result(call, "src", source, shape, "reassociation gives", exact=True)


@rule("tensor.expand_shape", "memref.expand_shape")
def _expanded(call: Call) -> list[Seen]:
    source, groups = shaped(call, "src"), _groups(call)
    source, shape = source.of_rank(len(groups)), _new_shape(call, "output_shape", call.spelling("output_shape"))
    if (given := stated(call)) is not None and given.sizes is None:
        # The result, which can't be seen, decides which sizes are dynamic.
        views.check_expansion(call.op, replace(source, sizes=_static(source.shape)), groups, _static(shape))
        raise Unseen
    (result,) = _result(call, "src", source, shape, "the output shape is")
    views.check_expansion(call.op, source, groups, result.shape)
    # A size that takes all of a named dimension takes its name.
    named = list(shape)
    for group, whole in zip(groups, source.shape, strict=True):
        counting = [each for each in group if shape[each] is OPEN or shape[each] != 1]
        if is_named(whole) and len(counting) == 1:
            named[counting[0]] = whole
    return [given or replace(source, sizes=named)]


def _static(shape: Shape) -> Shape:
    return [OPEN if size == DYNAMIC else size for size in shape]


def _slice(call: Call, name: str, whole: Seen, field: str, part: Seen | None) -> Shape:
    shape = _new_shape(call, "sizes", call.spelling("sizes"))
    strides = [1] * len(shape) if call.lacks("strides") else call.sizes("strides", len(shape))
    views.check_slice(call.op, whole.of_rank(len(shape)), call.sizes("offsets", len(shape)), shape, strides)
    if part is not None:
        sizes.check_element(call.op, field, part.element_type, name, whole.element_type)
        views.check_sliced(call.op, field, part, shape)
    return shape


@rule("tensor.extract_slice", "memref.subview")
def _sliced(call: Call) -> list[Seen]:
    source, given = shaped(call, "source"), stated(call)
    shape = _slice(call, "source", source, "result", given)
    return [given or replace(source, sizes=shape)]


@rule("tensor.insert_slice", "tensor.parallel_insert_slice")
def _inserted(call: Call) -> list[Seen]:
    _slice(call, "dest", shaped(call, "dest"), "source", shaped(call, "source"))
    return []


# Other ops of tensor and memref


@rule("tensor.pad")
def _padded(call: Call) -> list[Seen]:
    source = shaped(call, "source")
    rank = len(call.sizes("low") if source.sizes is None else source.sizes)
    shape = tensors.padded(call.op, source.of_rank(rank), call.sizes("low", rank), call.sizes("high", rank))
    return _result(call, "source", source, shape, "padding gives")


@rule("tensor.concat")
def _joined(call: Call) -> list[Seen]:
    inputs, axis = call.operands("inputs"), call.integer(call.argument("dim"))
    ranked = [each for each in inputs if each.sizes is not None]
    if not ranked or any(each.container in ("", "vector") for each in inputs):
        raise Unseen
    inputs = [each.of_rank(len(ranked[0].shape)) for each in inputs]
    typed = next((each for each in inputs if each.element is not None), inputs[0])
    (result,) = _result(call, "inputs", typed, tensors.joined(call.op, inputs, axis), "the inputs give")
    tensors.check_joined(call.op, inputs, axis, result)
    return [result]


@rule("tensor.empty", "tensor.generate", "memref.alloc", "memref.alloca", "bufferization.alloc_tensor")
def _made(call: Call) -> list[Seen]:
    if (element := call.annotation("element_type")) is not None:
        return [Seen(None, element, _new_shape(call, "sizes", "sizes"))]
    given = stated(call, "memref" if call.op.startswith("memref.") else "result")
    if given is None or not call.lacks("copy"):
        raise Unseen
    if not any(size is OPEN for size in given.shape):
        name = "dynamic_extents" if call.op == "tensor.generate" else "dynamic_sizes"
        sizes.check_dynamic_sizes(call.op, name, len(call.members(call.argument(name))), given)
    return [given]


@rule("tensor.splat")
def _splat(call: Call) -> list[Seen]:
    element = carried(call.type_of(call.argument("input")))
    if not call.operand("input").is_precise or element is None or element.type.fullname != CARRIERS[0]:
        raise Unseen
    return [Seen(None, element, _new_shape(call, "sizes", "sizes"))]


_INDEXED = {
    "tensor.extract": "tensor",
    "tensor.insert": "dest",
    **{f"memref.{name}": "memref" for name in ("load", "store", "prefetch", "atomic_rmw", "generic_atomic_rmw")},
}


@rule(*_INDEXED)
def _indexed(call: Call) -> list[Seen]:
    indexed = shaped(call, _INDEXED[call.op])
    sizes.check_indices(call.op, len(call.members(call.argument("indices"))), indexed)
    return []


# linalg

_STEPS = ("strides", "dilations")


def _operand(name: str, operand: Seen, rank: int) -> loops.Operand:
    """To linalg a vector is a scalar."""
    return name, [] if operand.container in ("", "vector") else operand.of_rank(rank).shape, operand


def _outputs(outputs: list[Seen]) -> list[Seen]:
    return outputs if all(each.container == "tensor" for each in outputs) else []


@rule(*loops.CONTRACTIONS)
def _contracted(call: Call) -> list[Seen]:
    inputs, outputs, (_, *maps) = call.operands("inputs"), call.operands("outputs"), loops.CONTRACTIONS[call.op]
    if call.lacks("indexing_maps") and (len(inputs), len(outputs)) == (len(maps) - 1, 1):
        names = [*(f"inputs[{index}]" for index in range(len(inputs))), "outputs[0]"]
        loops.check_contraction(call.op, list(map(_operand, names, [*inputs, *outputs], map(len, maps))))
    return _outputs(outputs)


def _convolved(call: Call) -> list[Seen]:
    inputs, outputs, layouts = call.operands("inputs"), call.operands("outputs"), loops.convolution(call.op)
    if layouts is not None and len(inputs) >= 2 and len(outputs) == 1:
        names, given = ("inputs[0]", "inputs[1]", "outputs[0]"), (*inputs[:2], *outputs)
        strides, dilations = ([] if call.lacks(name) else call.integers(call.argument(name)) for name in _STEPS)
        operands = list(map(_operand, names, given, map(len, layouts)))
        for (name, shape, operand), layout in zip(operands, layouts, strict=True):
            if len(shape) != len(layout):
                raise sizes.refusal(call.op, name, f"expects rank {len(layout)}, got {operand}")
        loops.check_convolution(call.op, layouts, operands, strides, dilations)
    return _outputs(outputs)


@rule("linalg.transpose")
def _transposed(call: Call) -> list[Seen]:
    input, init, order = shaped(call, "input"), shaped(call, "init"), call.integers(call.argument("permutation"))
    loops.check_transpose(call.op, _operand("input", input, len(order)), _operand("init", init, len(order)), order)
    return _outputs([_sharpened(init, [input.of_rank(len(order)).shape[each] for each in order])])


@rule("linalg.broadcast")
def _broadcast(call: Call) -> list[Seen]:
    input, init, added = shaped(call, "input"), shaped(call, "init"), call.integers(call.argument("dimensions"))
    rank = len(input.shape) + len(added) if init.sizes is None else len(init.shape)
    loops.check_broadcast(call.op, _operand("input", input, rank - len(added)), _operand("init", init, rank), added)
    kept = iter(input.of_rank(rank - len(added)).shape)
    return _outputs([_sharpened(init, [OPEN if each in added else next(kept) for each in range(rank)])])


@rule("linalg.reduce")
def _reduced(call: Call) -> list[Seen]:
    inputs, inits = call.operands("inputs"), call.operands("inits")
    reduced = call.integers(call.argument("dimensions"))
    if not inputs or len(inputs) != len(inits):
        raise Unseen
    rank = len(inits[0].shape) + len(reduced) if inputs[0].sizes is None else len(inputs[0].shape)
    named = [_operand(f"inits[{index}]", init, rank - len(reduced)) for index, init in enumerate(inits)]
    loops.check_reduce(call.op, [_operand("inputs[0]", inputs[0], rank)], named, reduced)
    kept = [size for each, size in enumerate(inputs[0].of_rank(rank).shape) if each not in reduced]
    return _outputs([_sharpened(init, kept) for init in inits])


def _sharpened(init: Seen, shape: Shape) -> Seen:
    """An output whose shape must be exactly this one, so that its open sizes are known too."""
    pairs = zip(init.of_rank(len(shape)).shape, shape, strict=True)
    return replace(init, sizes=[other if size is OPEN else size for size, other in pairs])
