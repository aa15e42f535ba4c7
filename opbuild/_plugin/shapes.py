"""Runs an op's rule on a call, and gives mypy what comes of it: an error, or a sharper result."""

from __future__ import annotations

from mypy.errorcodes import ErrorCode
from mypy.plugin import CheckerPluginInterface, FunctionSigContext, MethodSigContext
from mypy.types import AnyType, CallableType, Instance, TupleType, Type, TypeOfAny, TypeVarType, get_proper_type
from mypy.typevars import fill_typevars

from opbuild._errors import BuildError, blame
from opbuild._plugin import arrays, ties, vectors  # noqa: F401  # two of them only declare rules
from opbuild._plugin.calls import Call, lookup_in
from opbuild._plugin.dimensions import type_of
from opbuild._plugin.ops import rule_of
from opbuild._plugin.states import same_types
from opbuild._plugin.values import Seen, Unseen, carried

SHAPE = ErrorCode("opbuild-shape", "Check that an op's shapes and element types agree", "opbuild")

# These are signature hooks: an error from any other hook would make mypy pass over the overload that it is trying.


def function(op: str, context: FunctionSigContext | MethodSigContext) -> CallableType:
    call, signature = Call.of_function(op, context), context.default_signature
    try:
        return _returning(signature, _results(call), context.api)
    except BuildError as error:
        context.api.fail(str(error), context.context, code=SHAPE)
        return signature


def build(context: MethodSigContext, builder: Instance) -> CallableType:
    call, signature = Call.of_chain(context, builder), context.default_signature
    try:
        ties.check_chain(call, same_types(builder.type))
        return _returning(signature, _results(call), context.api)
    except BuildError as error:
        context.api.fail(str(error), context.context, code=SHAPE)
        return signature


def _results(call: Call) -> list[Seen]:
    """What the op's rule finds, unless it read nothing precise: a program without annotations gets nothing new."""
    rule = rule_of(call.op)
    try:
        with blame(f"{call.op}:"):
            results = rule(call) if rule else []
    except Unseen:
        return []
    except BuildError:
        if call.is_precise:
            raise
        return []
    return results if call.is_precise else []


def _returning(signature: CallableType, results: list[Seen], api: CheckerPluginInterface) -> CallableType:
    if not results:
        return signature
    returned = get_proper_type(signature.ret_type)
    if isinstance(returned, Instance) and returned.type.fullname == "builtins.tuple":
        members = [filled(returned.args[0], result, api) for result in results]
        return signature.copy_modified(ret_type=TupleType(members, _tuple(api)))
    return signature.copy_modified(ret_type=filled(returned, results[0], api)) if len(results) == 1 else signature


def filled(type: Type, result: Seen, api: CheckerPluginInterface) -> Type:
    """A value or a view, with what is known of its element and its shape in the parameters that stand for them."""
    type = get_proper_type(type)
    if not isinstance(type, Instance) or (carrier := carried(fill_typevars(type.type))) is None:
        return type
    sizes = None if result.sizes is None else [type_of(size, lookup_in(api)) for size in result.sizes]
    shape = None if sizes is None else TupleType(sizes, _tuple(api))
    known = {
        parameter.id: part
        for parameter, part in zip(carrier.args[1:], (result.element, shape), strict=True)
        if isinstance(parameter, TypeVarType) and part is not None
    }
    parameters = zip(type.type.defn.type_vars, type.args, strict=True)
    return type.copy_modified(args=[known.get(parameter.id, given) for parameter, given in parameters])


def _tuple(api: CheckerPluginInterface) -> Instance:
    return api.named_generic_type("builtins.tuple", [AnyType(TypeOfAny.special_form)])
