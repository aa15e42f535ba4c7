"""The operators and the indexing of values, and the members of `arrays.sizes(x)`."""

from __future__ import annotations

from dataclasses import replace
from types import EllipsisType
from typing import TYPE_CHECKING, cast

from mypy import nodes
from mypy.plugin import FunctionSigContext, MethodContext, MethodSigContext
from mypy.types import (
    AnyType,
    CallableType,
    Instance,
    NoneType,
    TupleType,
    Type,
    TypeOfAny,
    TypeVarType,
    get_proper_type,
)

from opbuild._errors import BuildError, Mismatch, blame
from opbuild._plugin import arrays, elementwise, variables
from opbuild._plugin.calls import Call, lookup_in
from opbuild._plugin.measures import Argument
from opbuild._plugin.shapes import SHAPE, filled
from opbuild._plugin.values import Seen, Unseen, carried
from opbuild._shapes import indexing, operators
from opbuild._shapes.algebra import OPEN, is_static
from opbuild._shapes.indexing import Entry, Range
from opbuild._shapes.sizes import differ, refusal

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

_BINARY = {
    f"__{side}{name}__": (symbol, bool(side))
    for name, symbol in {**operators.METHODS, "matmul": "@"}.items()
    for side in ("", "r")
}
_UNARY = {f"__{name}__": meaning for name, meaning in operators.UNARY.items()}
METHODS = {*_BINARY, *_UNARY, "__getitem__", "__setitem__"}
POWERS = ("builtins.float.__pow__", "builtins.float.__rpow__")
_ANY = AnyType(TypeOfAny.special_form)


class Method:
    """The hook for one use of an operator. mypy calls it for each overload, and the first call decides for all."""

    def __init__(self, name: str) -> None:
        self._name, self._is_decided = name, False
        self._result: Type | None = None

    def __call__(self, context: MethodSigContext) -> CallableType:
        if not self._is_decided:
            self._is_decided = True
            try:
                self._result = self._decided(Call(self._name, context), context)
            except Unseen:
                self._result = None
            except BuildError as error:
                context.api.fail(str(error), context.context, code=SHAPE)
                self._result = NoneType() if self._name == "__setitem__" else _ANY
        if self._result is None:
            return context.default_signature
        anything = context.api.named_generic_type("builtins.object", [])
        parameters: list[Type] = [anything] * len(context.args)
        return context.default_signature.copy_modified(arg_types=parameters, ret_type=self._result, variables=[])

    def _decided(self, call: Call, context: MethodSigContext) -> Type | None:
        """The result's type, or None to leave it to the signature."""
        if any(len(each) != 1 for each in context.args):
            raise Unseen
        arguments, own = [each[0] for each in context.args], carried(context.type)
        value = call.value(context.type)
        if own is None:
            raise Unseen
        if self._name in _UNARY:
            symbol, operation = _UNARY[self._name]
            with blame(f"operator {symbol}:"):
                elementwise.check_kind(operation, value)
            return None
        if self._name in _BINARY:
            result = _binary(call, *_BINARY[self._name], context.type, arguments[0])
            return None if result is None else filled(own, result, context.api)
        if value.container not in ("tensor", "memref", "vector"):
            raise Unseen
        with blame("indexing:"):
            key = _key(call, arguments[0])
            part = replace(value, sizes=indexing.indexed(value, key))
            if self._name == "__setitem__":
                _check_assigned(value, part, call.value(arguments[1]))
                return None
        if indexing.is_element(value, key):
            return own.args[1] if isinstance(get_proper_type(own.args[1]), TypeVarType) else value.element
        return filled(own, part, context.api)


def _binary(call: Call, symbol: str, is_reflected: bool, receiver: Type, argument: Argument) -> Seen | None:
    operands = [call.value(receiver), elementwise.operand(call, argument)][:: -1 if is_reflected else 1]
    left, right = operands
    is_same = carried(call.type_of(argument)) == carried(receiver) and call.value(receiver).sizes is not None
    if symbol == "@":
        if isinstance(left, str) or isinstance(right, str) or {left.container, right.container} != {"tensor"}:
            raise Unseen
        with blame("arrays.matmul:"):
            return arrays.multiplied(left, right)
    with blame(f"operator {symbol}:"):
        if "bool" in operands:
            side = "left" if left == "bool" else "right"
            raise Mismatch(f"the {side} operand is a Python bool, which is what `==` on values gives: use arrays.equal")
        values = elementwise.checked(symbol, operands)
        containers = [each.container for each in values]
        if containers == ["tensor", "tensor"]:
            shape = elementwise.broadcast(values)
            # An `int` among the dimensions is kept only if the type is left as it is.
            return Seen() if is_same else Seen("tensor", elementwise.element_of(values), shape)
    if len(values) == 2 and {*containers} <= {"", "vector"}:
        _check_same_type(symbol, *values)
    # With one plain signature in the place of the overloads, mypy checks the other operand fewer times.
    return Seen() if len(values) == 1 or is_same else None


def _check_same_type(symbol: str, left: Seen, right: Seen) -> None:
    """Scalars and vectors go to an op as they are."""
    one, other = left.sizes or [], right.sizes or []
    are_vectors = left.container == right.container and None not in (left.sizes, right.sizes)
    misfits = are_vectors and (len(one) != len(other) or any(map(differ, one, other)))
    if (kind := elementwise.kind_of(left)) is not None and (misfits or left.element_type != right.element_type):
        raise refusal(operators.op_of(symbol, kind, left), "rhs", f"expects {left}, the type of lhs, got {right}")


def _check_assigned(target: Seen, part: Seen, value: Seen) -> None:
    indexing.check_assignable(target, target.container or "")
    is_array = value.container in ("tensor", "memref")
    if (value.element_type if is_array or not value.container else str(value)) != target.element_type:
        expected = f"a number, or a scalar, a tensor or a memref of {target.element_name}"
        raise Mismatch(f"the value expects {expected}, got {value}")
    if is_array:
        indexing.check_assigned(part.shape, value)


def _key(call: Call, given: Argument) -> list[Entry[int] | EllipsisType]:
    is_tuple = isinstance(given, nodes.TupleExpr) or isinstance(get_proper_type(call.type_of(given)), TupleType)
    return [_entry(call, each) for each in (call.members(given) if is_tuple else [given])]


def _entry(call: Call, given: Argument) -> Entry[int] | EllipsisType:
    if isinstance(given, nodes.SliceExpr):
        parts = (given.begin_index, given.end_index, given.stride)
        return Range(*(None if each is None or _is_none(call, each) else call.size(each) for each in parts))
    if isinstance(given, nodes.EllipsisExpr):
        return ...
    if _is_none(call, given):
        return None
    if call.is_size(given) or (carried(call.type_of(given)) and not call.value(given).container):
        return call.size(given)
    type = get_proper_type(call.type_of(given))
    if isinstance(type, Instance) and type.type.fullname == "builtins.slice":
        return Range(OPEN, OPEN, OPEN)
    raise Unseen


def _is_none(call: Call, given: Argument) -> bool:
    return isinstance(get_proper_type(call.type_of(given)), NoneType)


def sizes(context: FunctionSigContext) -> CallableType:
    """A list that is taken apart at once is as good as a tuple, in which a static size is known to be an int."""
    signature, call = context.default_signature, Call.of_function("arrays.sizes", context)
    shape, listed = call.operand("x").sizes, get_proper_type(signature.ret_type)
    is_taken_apart = context.context in variables.of(cast("TypeChecker", context.api).tree).taken_apart
    if shape is None or not is_taken_apart or not isinstance(listed, Instance):
        return signature
    lookup = lookup_in(context.api)
    members = [lookup("builtins.int", []) if is_static(size) else listed.args[0] for size in shape]
    return signature.copy_modified(ret_type=TupleType(members, lookup("builtins.tuple", [listed.args[0]])))


def power(context: MethodContext) -> Type:
    """`size ** -0.5` is Any to mypy, since it might be complex, and would make Any of the tensor that it scales."""
    returned, file = context.default_return_type, cast("TypeChecker", context.api).tree
    packages = {getattr(each, "id", "").partition(".")[0] for each in file.imports}
    is_ours = "opbuild" in packages or "opbuild" in file.names
    is_open = isinstance(get_proper_type(returned), AnyType)
    return context.api.named_generic_type("builtins.float", []) if is_ours and is_open else returned
