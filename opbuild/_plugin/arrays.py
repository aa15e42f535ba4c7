"""How the arguments of `opbuild.arrays` go to the shape functions that the runtime uses too."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from opbuild._errors import Mismatch
from opbuild._plugin import elementwise
from opbuild._plugin.calls import Call
from opbuild._plugin.dimensions import literal
from opbuild._plugin.ops import rule, shaped
from opbuild._plugin.values import Seen, Unseen
from opbuild._shapes import arrays, contractions, operators
from opbuild._shapes.algebra import OPEN, is_static
from opbuild._shapes.sizes import Shape

_MAX_PARTS = 256


def _tensor(call: Call, name: str = "x") -> Seen:
    if (operand := shaped(call, name)).container == "memref":
        raise Unseen
    return operand


def _axes(call: Call, name: str) -> int | list[int]:
    try:
        return call.integer(call.argument(name))
    except Unseen:
        return call.integers(call.argument(name))


def _axis(call: Call, default: int | None) -> int | None:
    return default if call.omits("axis") else None if call.lacks("axis") else call.integer(call.argument("axis"))


def _sizes(call: Call, least: int = 0) -> Shape:
    try:
        shape = call.sizes("sizes")
    except Unseen:
        if not call.is_size(given := call.argument("sizes")):
            raise
        shape = [call.size(given)]
    if any(is_static(size) and size < least for size in shape):
        raise Unseen
    return shape


def _like(x: Seen, shape: Shape) -> list[Seen]:
    return [replace(x, sizes=shape)]


# Making and reshaping


@rule("arrays.full")
def _full(call: Call) -> list[Seen]:
    return [Seen(None, call.annotation("element_type"), _sizes(call))]


@rule("arrays.arange")
def _counted(call: Call) -> list[Seen]:
    stop = call.size(call.argument("stop"))
    return [Seen(None, call.annotation("element_type"), [max(stop, 0) if is_static(stop) else stop])]


@rule("arrays.broadcast_to")
def _broadcast_to(call: Call) -> list[Seen]:
    x, shape = _tensor(call), _sizes(call)
    return _like(x, arrays.broadcast_to(x.of_rank(0), shape))


@rule("arrays.reshape")
def _reshaped(call: Call) -> list[Seen]:
    x = _tensor(call)
    return _like(x, arrays.reshape(x.of_rank(1), _sizes(call, least=-1)))


@rule("arrays.expand_dims")
def _expanded(call: Call) -> list[Seen]:
    return _like(x := _tensor(call), arrays.expand_dims(x, _axes(call, "axis")))


@rule("arrays.squeeze")
def _squeezed(call: Call) -> list[Seen]:
    return _like(x := _tensor(call), arrays.squeeze(x, _axes(call, "axis")))


@rule("arrays.permute_dims")
def _permuted(call: Call) -> list[Seen]:
    axes = None if call.lacks("axes") else _axes(call, "axes")
    x = _tensor(call).of_rank(len(axes)) if isinstance(axes, list) else _tensor(call)
    return _like(x, [x.shape[axis] for axis in arrays.permutation(x, axes)])


@rule("arrays.take")
def _taken(call: Call) -> list[Seen]:
    x, given = _tensor(call), call.argument("indices")
    if (indices := call.value(given)).container == "tensor":
        shape, numbers = indices.shape, []
    elif call.is_size(given) or indices.container == "":
        shape, numbers = [], [call.size(given)]
    else:
        shape = [len(numbers := call.sizes("indices"))]
    return _like(x, arrays.take(x, shape, _axis(call, None), list(filter(is_static, numbers))))


# Joining and splitting


def _joined(call: Call) -> tuple[list[Seen], bool]:
    """The tensors, and whether they are all there is. Of a list in a variable, one stands for any number."""
    try:
        operands, is_counted = call.operands("arrays"), True
    except Unseen:
        operands, is_counted = [call.item(call.argument("arrays"))], False
    ranked = [each for each in operands if each.sizes is not None]
    if operands and (not ranked or any(each.container not in ("tensor", None) for each in operands)):
        raise Unseen
    return [each.of_rank(len(ranked[0].shape)) for each in operands], is_counted


def _typed(operands: Sequence[Seen]) -> Seen:
    return next((each for each in operands if each.element is not None), operands[0])


@rule("arrays.concat")
def _concatenated(call: Call) -> list[Seen]:
    (operands, is_counted), axis = _joined(call), _axis(call, 0)
    shape = arrays.concat(operands, axis)
    if not is_counted:
        shape[axis or 0] = OPEN
    return _like(_typed(operands), shape)


@rule("arrays.stack")
def _stacked(call: Call) -> list[Seen]:
    (operands, is_counted), axis = _joined(call), _axis(call, 0) or 0
    shape = arrays.stack(operands, axis)
    if not is_counted:
        shape[axis] = OPEN
    return _like(_typed(operands), shape)


@rule("arrays.split")
def _split(call: Call) -> list[Seen]:
    x, given = _tensor(call), call.argument("indices_or_sections")
    where = call.integer(given) if call.is_size(given) else call.sizes("indices_or_sections")
    if isinstance(where, int) and where > _MAX_PARTS:
        raise Unseen
    return [replace(x, sizes=shape) for shape in arrays.split(x, where, _axis(call, 0) or 0)]


# Reductions and contractions

# The row of the operators' table for each reduction.
_FOLDS = {"sum": "sum", "mean": "mean", "max": "max", "min": "min", "argmax": "max", "argmin": "min"}


@rule("arrays.reduce", *(f"arrays.{name}" for name in _FOLDS))
def _reduced(call: Call) -> list[Seen]:
    x, operation = _tensor(call), _FOLDS.get(call.op.removeprefix("arrays."))
    if operation is not None:
        elementwise.check_kind(operation, x)
    axis = None if call.lacks("axis") else _axes(call, "axis")
    axes = arrays.reduced_axes(x, axis, needs_elements=operation in ("max", "min"))
    return [Seen(sizes=arrays.reduced(x, axes, not call.lacks("keepdims") and call.flag("keepdims")))]


@rule("arrays.softmax")
def _normalised(call: Call) -> list[Seen]:
    elementwise.check_kind("softmax", x := _tensor(call))
    arrays.reduced_axes(x, -1 if call.omits("axis") else None if call.lacks("axis") else _axes(call, "axis"))
    return []


@rule("arrays.matmul")
def _multiplied(call: Call) -> list[Seen]:
    return [multiplied(_tensor(call, "a"), _tensor(call, "b"))]


def multiplied(a: Seen, b: Seen) -> Seen:
    if a.sizes is None or b.sizes is None:
        arrays.check_elements([a, b], f"can't multiply {a} by {b}")
    return replace(_typed([a, b]), sizes=contractions.matmul(a, b).shape)


@rule("arrays.einsum")
def _contracted(call: Call) -> list[Seen]:
    if not isinstance(subscripts := literal(call.type_of(call.argument("subscripts"))), str):
        raise Unseen
    operands, (terms, _) = list(map(call.value, call.positional()[1:])), contractions.parsed(subscripts)
    for position, term in enumerate(terms[: len(operands)]):
        if "..." not in term:
            operands[position] = operands[position].of_rank(len(term))
    shape = contractions.einsum(subscripts, operands).shape
    return _like(_typed(operands), shape)


# Element by element


@rule("arrays.map")
def _mapped(call: Call) -> list[Seen]:
    operands = [elementwise.operand(call, each) for each in call.positional()[1:]]
    return [Seen(sizes=elementwise.broadcast([each for each in operands if isinstance(each, Seen)]))]


_PAIRS = {**operators.COMPARISONS, "maximum": "max", "minimum": "min"}


@rule(*(f"arrays.{name}" for name in _PAIRS))
def _compared(call: Call) -> list[Seen]:
    operands = [elementwise.operand(call, each) for each in call.positional()]
    values = elementwise.checked(_PAIRS[call.op.removeprefix("arrays.")], operands)
    return [Seen(sizes=elementwise.broadcast(values))]


@rule("arrays.where")
def _chosen(call: Call) -> list[Seen]:
    condition, *operands = (elementwise.operand(call, call.argument(name)) for name in ("condition", "x", "y"))
    if not isinstance(condition, Seen):
        raise Unseen
    if not any(isinstance(each, Seen) for each in operands):
        raise Mismatch("can't tell which type the two numbers have: make one a value with arith.constant")
    values = elementwise.checked(None, operands)
    return [Seen("tensor", elementwise.element_of(values), elementwise.broadcast([condition, *values]))]
