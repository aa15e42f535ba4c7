"""Turns the Python numbers among an op's operands into constants, of the types that its other fields settle."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias, cast

from opbuild._build.inference import fixed_type
from opbuild._codecs import codec
from opbuild._errors import BuildError, Mismatch, blame, describe
from opbuild._host.bindings import ir
from opbuild._ops import numbers, registry
from opbuild._ops.arguments import Place
from opbuild._ops.draft import INFER, Draft
from opbuild._ops.fields import NUMBERS, OperandField
from opbuild._ops.results import HOW_TO_COMPARE
from opbuild._ops.spec import Spec
from opbuild._ops.values import VALUES, as_value
from opbuild._shapes.sizes import DYNAMIC

_Make: TypeAlias = Callable[[str, dict[str, object]], ir.Value]
"""Builds the op of a name from its fields."""
_WITHOUT_BOOLS = f"{HOW_TO_COMPARE}; a condition that is fixed is arith.constant(True)"


def replace_numbers(op: Spec, arguments: Sequence[object], place: Place, make: _Make) -> list[object]:
    """The arguments, with a value in each number's place."""
    spec = registry.require(numbers.CONSTANT_OP.get(op.name.partition(".")[0], "arith.constant"))
    slots, typed = list(arguments), {}
    for field in (*op.results, *op.operands):
        if slots[field.slot] is not None and slots[field.slot] is not INFER:
            with blame(field.subject):
                slots[field.slot] = snapshot = field.check(slots[field.slot])
            members = [each for each in field.members(snapshot) if type(each) not in NUMBERS]
            typed[field.name] = members if field in op.results else [as_value(each).type for each in members]
    draft = Draft(op, place, [], {}, typed, {})
    made: dict[ir.Attribute, ir.Value] = {}

    def constant(number: object, wanted: ir.Type) -> ir.Value:
        typed = codec(("typed",))
        with blame("it"):
            attribute = cast("ir.Attribute", typed.make(typed.check(number), wanted))
        if attribute not in made:
            made[attribute] = make(spec.name, {spec.results[0].name: wanted, spec.attributes[0].name: attribute})
        return made[attribute]

    def replaced(field: OperandField, given: object) -> object:
        if type(given) not in NUMBERS:
            return given
        wanted = _type(draft, field, given)
        element = wanted.element_type if isinstance(wanted, ir.ShapedType) else wanted
        if type(given) is bool and str(element) != "i1":
            raise Mismatch(f"expects a value or a number of type {wanted}, got {given}")
        if type(given) is bool and (field.constraint.fixed or numbers.is_condition(draft.name, field.name)):
            raise Mismatch(f"expects a value, got Python's {given}, as `==` and `!=` give: {_WITHOUT_BOOLS}")
        try:
            if (like := _dynamic_peer(draft, arguments, field, wanted)) is None:
                return constant(given, wanted)
            # No constant can have a dynamic size, so the number fills a tensor of the other operand's sizes.
            axes = [axis for axis, size in enumerate(ir.ShapedType(wanted).shape) if size == DYNAMIC]
            sizes = [make("tensor.dim", {"source": like, "index": axis}) for axis in axes]
            return make(
                "tensor.splat", {"aggregate": wanted, "input": constant(given, element), "dynamic_sizes": sizes}
            )
        except BuildError as error:
            raise type(error)(f"{field.subject} can't be made a constant: {error}") from None

    for field in op.operands:
        if slots[field.slot] is not None:
            with blame(field.subject):
                slots[field.slot] = _map(partial(replaced, field), slots[field.slot])
    return slots


def _map(function: Callable[[object], object], snapshot: object) -> object:
    return tuple(_map(function, each) for each in snapshot) if type(snapshot) is tuple else function(snapshot)


def _dynamic_peer(draft: Draft, arguments: Sequence[object], field: OperandField, wanted: ir.Type) -> object:
    """The operand that gave a number its type, if that is a tensor with a dynamic size."""
    if not isinstance(wanted, ir.RankedTensorType) or wanted.has_static_shape:
        return None
    given = (arguments[draft.spec.by_name[name].slot] for name in draft.spec.peers[field.name])
    return next((each for each in given if isinstance(each, VALUES) and as_value(each).type == wanted), None)


def _type(draft: Draft, field: OperandField, number: object) -> ir.Type:
    if field.constraint.fixed:
        return fixed_type(draft.place, field.constraint.fixed)
    peers = draft.spec.peers[field.name]
    for name in peers:
        if draft.typed.get(name):
            return draft.type(name)
    source = numbers.element_source(draft.name, field.name)
    for whole in draft.typed.get(source or "", ()):
        if isinstance(whole, ir.ShapedType):
            return whole.element_type
    if draft.name in numbers.DEFAULT_TYPE:
        return fixed_type(draft.place, numbers.DEFAULT_TYPE[draft.name])
    others = " or ".join(dict.fromkeys(name for name in (*peers, source) if name and name != field.name))
    raise Mismatch(f"expects a value, got {describe(number)}: a number takes its type from {others}, which gives none")
