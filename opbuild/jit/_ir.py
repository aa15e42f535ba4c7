"""Finds and edits ops in the JIT's own copy of a module. No user sees that IR, so its ops are freed at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import place_of
from opbuild._host.managers import contextmanager
from opbuild._host.structure import listed, producer_of, walk
from opbuild._ops.values import Yield
from opbuild.dialects import arith, builtin, func

# Starts the name of every symbol that the JIT makes.
OWN = "opbuild."
TENSORS = (ir.RankedTensorType, ir.UnrankedTensorType)
MEMREFS = (ir.MemRefType, ir.UnrankedMemRefType)

# Builds what is to replace an op and gives its results, or gives None for an op that is to stay.
Expansion = Callable[[ir.Operation], Sequence[ir.Value] | None]


def qualified(**dialects: str) -> frozenset[str]:
    """Ops' full names, from each dialect's list of them."""
    return frozenset(f"{dialect}.{name}" for dialect, names in dialects.items() for name in names.split())


def operations(root: ir.Module | ir.Operation, *names: str) -> list[ir.Operation]:
    """The ops with these names, or all of them, parents first."""
    found: list[ir.Operation] = []
    wanted = frozenset(names)

    def visit(operation: ir.Operation) -> ir.WalkResult:
        if not wanted or operation.name in wanted:
            found.append(operation.operation)
        return ir.WalkResult.ADVANCE

    root.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def parent_of(operation: ir.Operation) -> ir.Operation:
    """For an op that is known to be inside another."""
    parent = operation.parent
    if parent is None:
        raise refusal(operation, f"{operation.name} is in no function")
    return parent.operation


def is_made_by(value: ir.Value, *names: str) -> bool:
    return (producer := producer_of(value)) is not None and producer.name in names


def is_used(value: ir.Value) -> bool:
    return next(iter(value.uses), None) is not None


def refusal(operation: ir.Operation, complaint: str) -> BuildError:
    return BuildError(f"jit.compile: {place_of(operation.location)}{complaint}")


def unlowerable(operation: ir.Operation) -> BuildError:
    return refusal(operation, f"can't lower {operation.name}: rewrite it into ops of the core dialects first")


def text(operation: ir.Operation, name: str) -> str:
    """A string attribute, or the name that a symbol reference holds."""
    attribute = operation.attributes[name]
    if isinstance(attribute, ir.FlatSymbolRefAttr):
        return attribute.value
    return ir.StringAttr(attribute).value_bytes.decode(errors="replace")


def integer(operation: ir.Operation, name: str) -> int:
    return ir.IntegerAttr(operation.attributes[name]).value


def integers(operation: ir.Operation, name: str) -> list[int]:
    """An array attribute, which counts as empty if it is absent."""
    return list(ir.DenseI64ArrayAttr(operation.attributes[name])) if name in operation.attributes else []


def groups(reshaping: ir.Operation) -> list[list[int]]:
    members = ir.ArrayAttr(reshaping.attributes["reassociation"])
    return [[ir.IntegerAttr(each).value for each in ir.ArrayAttr(group)] for group in members]


def drop_attributes(operation: ir.Operation, *names: str) -> None:
    for name in names:
        if name in operation.attributes:
            del operation.attributes[name]


def shape_of(value: ir.Value) -> list[int]:
    """Empty for a scalar, and for a value of unknown rank."""
    type = value.type
    return type.shape if isinstance(type, ir.RankedTensorType | ir.MemRefType | ir.VectorType) else []


def is_sparse(type: ir.Type) -> bool:
    return isinstance(type, ir.RankedTensorType) and str(type.encoding).startswith("#sparse_tensor.encoding")


def element_of(type: ir.Type) -> ir.Type:
    """A scalar type is its own element."""
    return type.element_type if isinstance(type, ir.ShapedType) else type


def with_element(type: ir.Type, element: ir.Type) -> ir.Type:
    """The like of a scalar, vector or memref type."""
    if isinstance(type, ir.MemRefType):
        return ir.MemRefType.get(type.shape, element, type.layout, type.memory_space)
    return ir.VectorType.get(type.shape, element) if isinstance(type, ir.VectorType) else element


def retyped(value: ir.Value, type: ir.Type) -> ir.Value:
    """A value as one of another type that lowers to the same type of LLVM's, such as `i8` for `ui8`."""
    return value if value.type == type else builtin.unrealized_conversion_cast([value], [type])[0]


def signless(type: ir.Type) -> ir.Type:
    element = element_of(type)
    return (
        with_element(type, ir.IntegerType.get_signless(element.width)) if isinstance(element, ir.IntegerType) else type
    )


def constant(number: float, type: ir.Type) -> ir.Value:
    """A scalar, or a vector with the number in every lane."""
    if isinstance(type, ir.VectorType):
        element = type.element_type
        if isinstance(element, ir.FloatType):
            return arith.constant(ir.DenseElementsAttr.get_splat(type, ir.FloatAttr.get(element, number)))
        return arith.constant(ir.DenseElementsAttr.get_splat(type, ir.Attribute.parse(f"{number} : {element}")))
    return arith.constant(number, type)


def symbols(module: ir.Module) -> dict[str, ir.Operation]:
    """The module's own ops that have names."""
    named = (each.operation for each in module.body if "sym_name" in each.operation.attributes)
    return {text(each, "sym_name"): each for each in named}


def is_defined(function: ir.Operation) -> bool:
    return function.name in ("func.func", "llvm.func") and len(function.regions[0].blocks) > 0


def add_function(
    module: ir.Module,
    name: str,
    inputs: Sequence[ir.Type],
    results: Sequence[ir.Type] = (),
    body: Callable[..., Yield] | None = None,
) -> ir.Operation:
    """A private function, or with no body a declaration."""
    type = ir.FunctionType.get(list(inputs), list(results))
    with ir.InsertionPoint(module.body):
        if body is None:
            return func.func(name, type, sym_visibility="private").operation
        return func.func(name, type, body=body, sym_visibility="private").operation


@contextmanager
def before(operation: ir.Operation) -> Iterator[None]:
    """Build in front of an op, at its location. Some ops hold nothing but their own kind, and are stepped out of."""
    anchor = operation
    if parent_of(operation).name in ("vector.mask", "scf.forall.in_parallel"):
        anchor = parent_of(operation)
    with ir.InsertionPoint(anchor), operation.location:
        yield


def replace(operation: ir.Operation, values: Sequence[ir.Value]) -> None:
    for result, value in zip(listed(operation.results), values, strict=True):
        result.replace_all_uses_with(value)
    operation.erase()


def expand(root: ir.Module | ir.Operation, expansions: Mapping[str, Expansion]) -> None:
    for operation in operations(root, *expansions):
        with before(operation):
            values = expansions[operation.name](operation)
        if values is not None:
            replace(operation, values)


def clone(operation: ir.Operation, mapping: dict[ir.Value, ir.Value]) -> ir.Operation:
    """A copy at the insertion point, on the values that the mapping gives. The mapping gains its results."""
    copy = operation.clone().operation
    for each in walk(copy):
        operands = each.operands
        for position, operand in enumerate(listed(operands)):
            if operand in mapping:
                operands[position] = mapping[operand]
    mapping.update(zip(listed(operation.results), listed(copy.results), strict=True))
    return copy
