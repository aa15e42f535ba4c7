"""What linalg's named ops imply. MLIR writes their bodies, and aborts on element types that it has no op for."""

from __future__ import annotations

from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from opbuild._errors import BuildError, shorten
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import registry, rules
from opbuild._shapes.loops import CONTRACTIONS
from opbuild.rules._bodies import listed

# Where a convolution or a pooling keeps its maps, once anything has asked for them.
MEMOIZED_MAPS = "linalg.memoized_indexing_maps"


class Named(NamedTuple):
    inputs: int
    """How many it takes."""
    computes: str
    """A key of _ELEMENTS."""
    casts: bool = False
    """Whether it converts the inputs to the output's element type. Otherwise all must have that type."""


# The kinds of elements that each computation is defined on.
_ELEMENTS = {
    "moves": (),
    "floats": ("float",),
    "ring": ("float", "integer", "i1", "complex"),
    "field": ("float", "integer", "complex"),
    "order": ("float", "integer", "i1"),
    "unsigned": ("integer",),
}
_UNARY = "abs ceil erf exp floor log negf reciprocal round rsqrt sqrt square tanh"
# By mnemonic, or by the name of an elementwise function. The first match wins.
_NAMED = {
    _UNARY: Named(1, "floats"),
    "add mul": Named(2, "ring"),
    "sub div": Named(2, "field"),
    "div_unsigned max_unsigned min_unsigned": Named(2, "unsigned"),
    "max min max_signed min_signed": Named(2, "order"),
    "powf": Named(2, "floats"),
    "select": Named(3, "moves"),
    "transpose broadcast": Named(1, "moves"),
    "copy fill": Named(1, "moves", casts=True),
    "fill_rng_2d": Named(3, "order", casts=True),
    "quantized_* *conv_*_q": Named(4, "field", casts=True),
    "pooling_*_unsigned": Named(2, "unsigned", casts=True),
    "pooling_*_max pooling_*_min": Named(2, "order", casts=True),
    "pooling_*_sum *conv_* *matmul* *matvec *vecmat *mmt4d dot contract": Named(2, "ring", casts=True),
}
# Ops whose function is an attribute: its name, and its default.
_CHOSEN = {
    "linalg.elementwise": ("kind", ""),
    "linalg.elemwise_unary": ("fun", "exp"),
    "linalg.elemwise_binary": ("fun", "add"),
}


@cache
def named(name: str) -> Named | None:
    """What a named op, or an elementwise function, computes."""
    mnemonic = name.removeprefix("linalg.")
    matches = (row for patterns, row in _NAMED.items() if any(fnmatchcase(mnemonic, each) for each in patterns.split()))
    return next(matches, None)


@cache
def is_elementwise(name: str) -> bool:
    """Whether all of an op's operands have the identity for their default map."""
    if (row := named(name)) is None:
        return name in _CHOSEN or name == "linalg.map"
    return name == "linalg.copy" or not (row.casts or name in ("linalg.transpose", "linalg.broadcast"))


def default_maps(name: str, operands: int, rank: int) -> list[ir.AffineMap] | None:
    """The indexing maps of a contraction or an elementwise op, given its output's rank. Needs an active Context."""
    if name in CONTRACTIONS:
        loops, *indexed = CONTRACTIONS[name]
        results = ([ir.AffineDimExpr.get(loops.index(loop)) for loop in each] for each in indexed)
        return [ir.AffineMap.get(len(loops), 0, each) for each in results]
    return [ir.AffineMap.get_identity(rank)] * operands if is_elementwise(name) else None


def element_of(type: ir.Type) -> ir.Type:
    """The type of an operand's block argument. To linalg a vector is a scalar."""
    return type.element_type if isinstance(type, ir.RankedTensorType | ir.MemRefType) else type


def _kind(type: ir.Type) -> str:
    if isinstance(type, ir.IntegerType) and type.is_signless:
        return "i1" if type.width == 1 else "integer"
    if isinstance(type, ir.ComplexType):
        return "complex" if isinstance(type.element_type, ir.FloatType) else ""
    return "float" if isinstance(type, ir.FloatType) else ""


def _computation(operation: ir.Operation) -> Named | None:
    if operation.name not in _CHOSEN:
        return named(operation.name)
    key, function = _CHOSEN[operation.name]
    if key in operation.attributes:
        function = str(operation.attributes[key]).partition("<")[2].removesuffix(">")
    row = named(function)
    return row and row._replace(casts=key == "fun")


@rules.implied_body(*_CHOSEN, *(f"linalg.{each}" for patterns in _NAMED for each in patterns.split()))
def _fill(operation: ir.Operation) -> None:
    name, row = operation.name, _computation(operation)
    if row is None:
        raise BuildError(f"{name}: opbuild doesn't know what body this op implies: give it one")
    *inputs, output = (element_of(operand.type) for operand in operation.operands)
    if len(inputs) != row.inputs:
        raise BuildError(f"{name}: inputs expects {row.inputs} values, got {len(inputs)}")
    kinds = _ELEMENTS[row.computes]
    if kinds and _kind(output) not in kinds:
        raise BuildError(f"{name}: outputs expects elements of {' or '.join(kinds)} type, got {shorten(output)}")
    if row.computes == "moves" and row.inputs == 3 and _kind(condition := inputs.pop(0)) != "i1":
        raise BuildError(f"{name}: inputs expects i1 elements in the condition, got {shorten(condition)}")
    if name == "linalg.fill_rng_2d" and list(map(str, inputs)) != ["f64", "f64", "i32"]:
        raise BuildError(
            f"{name}: inputs expects a minimum, a maximum and a seed, (f64, f64, i32), got {listed(inputs)}"
        )
    if name.startswith("linalg.pooling_"):
        del inputs[1]  # Only the window's shape is read.
    if name == "linalg.fill" and inputs[0] != output and bindings.version()[0] >= 22:
        complaint = f"expects a value of the output's element type, {shorten(output)}, got {shorten(inputs[0])}"
        raise BuildError(f"{name}: inputs {complaint}")
    # A contraction's verifier doesn't see through the ops that make a complex number.
    casts = row.casts and not (name in CONTRACTIONS and row.inputs == 2 and _kind(output) == "complex")
    for element in inputs:
        if element != output and not (casts and _converts(element, output)):
            wanted = f"elements that convert to {output}" if casts else f"{output} elements, as the output has"
            raise BuildError(f"{name}: inputs expects {shorten(wanted)}, got {shorten(element)}")
    if "complex" in map(_kind, (output, *inputs)):
        operation.context.get_dialect_descriptor("complex")  # linalg doesn't load it
    _state_default_maps(operation)
    if name == "linalg.fill" and isinstance(output, ir.VectorType):
        # The bindings would take the vector for a container, and give the body one of its elements.
        block = ir.Block.create_at_start(operation.regions[0], [output] * 2, [operation.location] * 2)
        ir.Operation.create(
            "linalg.yield", [], [block.arguments[0]], loc=operation.location, ip=ir.InsertionPoint(block)
        )
    else:
        bindings.submodule("_mlir_libs._mlirDialectsLinalg").fill_builtin_region(operation)


def _state_default_maps(operation: ir.Operation) -> None:
    """MLIR's parser and C++ builders always state these maps, and its passes count on that."""
    spec = registry.require(operation.name)
    field = spec.by_name.get("indexing_maps")
    if field is None or bindings.version()[0] in field.differs_on or "indexing_maps" in operation.attributes:
        return
    rank = ir.ShapedType(operation.operands[len(operation.operands) - 1].type).rank
    maps = default_maps(operation.name, len(operation.operands), rank)
    operation.attributes["indexing_maps"] = ir.ArrayAttr.get([ir.AffineMapAttr.get(each) for each in maps or ()])


def _converts(source: ir.Type, target: ir.Type) -> bool:
    """Whether MLIR has a cast between two element types. Where it has none, it prints a warning and goes on."""
    if isinstance(source, ir.IndexType):
        return _kind(target) in ("integer", "i1")
    if isinstance(source, ir.FloatType) and isinstance(target, ir.FloatType):
        return source.width != target.width
    return bool(_kind(source) and _kind(target)) and (_kind(source) != "complex" or _kind(target) == "complex")
