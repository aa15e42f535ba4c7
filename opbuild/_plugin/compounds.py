"""`Sum` and `Product` in users' annotations, also where they are made of type variables that are filled in later."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeGuard, cast

from mypy import nodes
from mypy.constraints import SUPERTYPE_OF, infer_constraints
from mypy.expandtype import expand_type
from mypy.plugin import AnalyzeTypeContext, AttributeContext, FunctionSigContext, MethodSigContext
from mypy.semanal_shared import has_placeholder
from mypy.types import AnyType, CallableType, Instance, Type, TypeAliasType, TypeOfAny, TypeVarId, TypeVarType

from opbuild._plugin.calls import Call, lookup_in
from opbuild._plugin.dimensions import PRODUCT, SUM, has_compounds, normalised, size_of, type_of, with_compounds
from opbuild._plugin.shapes import SHAPE
from opbuild._shapes import algebra
from opbuild._shapes.algebra import OPEN, Symbol, is_static, symbols
from opbuild._shapes.sizes import show_name

if TYPE_CHECKING:
    from mypy.checker import TypeChecker

ANNOTATIONS = {"opbuild._static.annotations.Sum": SUM, "opbuild._static.annotations.Product": PRODUCT}
_ANY = AnyType(TypeOfAny.special_form)


def annotation(name: str, context: AnalyzeTypeContext) -> Type:
    """`name` is that of the class which stands for it."""
    arguments = [context.api.analyze_type(each) for each in context.type.args]
    if len(arguments) != 2:
        context.api.fail(f"{name.rpartition('.')[2]} takes two dimensions", context.context, code=SHAPE)
        return _ANY
    return _analysed(context.api.named_type(name, arguments), context)


def is_generic_alias(node: nodes.SymbolNode | None) -> TypeGuard[nodes.TypeAlias]:
    if not isinstance(node, nodes.TypeAlias) or not node.alias_tvars or node.tvar_tuple_index is not None:
        return False
    return not has_placeholder(node.target) and has_compounds(node.target)


def alias(node: nodes.TypeAlias, context: AnalyzeTypeContext) -> Type:
    given, variables = [context.api.analyze_type(each) for each in context.type.args], node.alias_tvars
    arguments = [*given, *(each.default if each.has_default() else _ANY for each in variables[len(given) :])]
    if len(given) > len(variables) or (given and not all(each.has_default() for each in variables[len(given) :])):
        context.api.fail(f"{node.name} takes {len(variables)} type arguments, got {len(given)}", context.context)
    return _analysed(TypeAliasType(node, arguments[: len(variables)]), context)


def _analysed(type: Type, context: AnalyzeTypeContext) -> Type:
    """mypy comes back to a type that names what is defined further on."""
    return type if has_placeholder(type) else normalised(type, context.api.named_type)


def mentions(node: nodes.SymbolNode | None) -> bool:
    """Whether a function, a class's constructor or an attribute has a sum or a product in its type."""
    if isinstance(node, nodes.TypeInfo):
        node = None if (symbol := node.get("__init__")) is None else symbol.node
    if isinstance(node, nodes.Decorator):
        node = node.func
    return isinstance(node, nodes.FuncBase | nodes.Var) and has_compounds(node.type)


def attribute(context: AttributeContext) -> Type:
    return normalised(context.default_attr_type, lookup_in(context.api))


def signature(context: FunctionSigContext | MethodSigContext) -> CallableType:
    """Works out the type variables in a callee's sums and products, which mypy would match by their order."""
    declared, lookup = context.default_signature, lookup_in(context.api)
    if not has_compounds(declared):
        return declared
    own = {Symbol(each): each for each in declared.variables if isinstance(each, TypeVarType)}
    wanted: set[Symbol] = set()

    def note(compound: Instance) -> Type:
        wanted.update(symbols(size_of(compound)) & own.keys())
        return compound

    with_compounds(declared, note)
    found = _solved(wanted, context) if wanted else {}
    values = {own[each].id: type_of(found.get(each, OPEN), lookup) for each in wanted}
    filled = declared.copy_modified(variables=[each for each in declared.variables if each.id not in values])
    return cast("CallableType", normalised(expand_type(filled, values), lookup))


def _solved(wanted: set[Symbol], context: FunctionSigContext | MethodSigContext) -> dict[Symbol, int]:
    found: dict[Symbol, int] = {}
    equations = _equations(context)
    # A lone variable says more than a sum, and may settle another in it.
    for declared, given in sorted(equations, key=lambda pair: (len(symbols(pair[0])), not algebra.lone(pair[0]))):
        unknown = (symbols(declared) & wanted) - found.keys()
        if len(unknown) != 1 or algebra.is_vague(given):
            continue
        (variable,) = unknown
        line = algebra.line(declared, variable, found)
        if line is None:
            continue
        size = algebra.divide(algebra.subtract(given, line.start), line.step)
        if size is not None and not algebra.is_negative(size):
            found[variable] = algebra.settled(size)
        elif all(map(is_static, (given, *line))):
            context.api.fail(f"the size {given} can't be {show_name(declared)}", context.context, code=SHAPE)
    return found


def _equations(context: FunctionSigContext | MethodSigContext) -> list[tuple[int, int]]:
    """Each size in the parameters' types, with the one that an argument has there."""
    declared, call = context.default_signature, Call("", context)
    stand_ins: dict[TypeVarId, Type] = {each.id: each for each in declared.variables}
    anything = cast("TypeChecker", context.api).named_type("builtins.object")

    def stand_in(compound: Instance) -> Type:
        variable = TypeVarType("size", "size", TypeVarId.new(meta_level=1), [], anything, _ANY)
        stand_ins[variable.id] = compound
        return variable

    return [
        (size_of(stand_ins[constraint.type_var]), size_of(constraint.target))
        for formal, kind, given in zip(declared.arg_types, declared.arg_kinds, context.args, strict=True)
        for argument in given
        if not isinstance(argument, nodes.LambdaExpr)
        for constraint in infer_constraints(with_compounds(formal, stand_in), call.type_of(argument), SUPERTYPE_OF)
        if constraint.type_var in stand_ins
    ]
