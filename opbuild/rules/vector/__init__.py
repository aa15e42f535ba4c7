"""The rules of the vector dialect."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from opbuild import types
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks, completes, result_types, results_from_body
from opbuild._shapes.sizes import DYNAMIC
from opbuild.rules._bodies import as_yielded
from opbuild.rules._layouts import check_computable
from opbuild.rules._shapes import check_same_type, check_scalable

_Dimension: TypeAlias = tuple[int, bool]
"""A size, and whether it is scalable."""

_TRANSFERS = {"vector.transfer_read": "vector", "vector.transfer_write": "value_to_store"}
_POISON_INDEX = -1


def _dimensions(type: ir.Type) -> list[_Dimension]:
    """A vector's dimensions. Any other type has none."""
    return list(zip(type.shape, type.scalable_dims, strict=True)) if isinstance(type, ir.VectorType) else []


def _differ_in_scaling(one: Sequence[_Dimension], other: Sequence[_Dimension]) -> bool:
    """Whether the sizes agree, which is all that MLIR's verifiers ask, and the dimensions don't."""
    return one != other and [size for size, _ in one] == [size for size, _ in other]


def _element(draft: Draft, field: str) -> ir.Type:
    return ir.ShapedType(draft.type(field)).element_type


def _vector(draft: Draft, field: str, dimensions: Sequence[_Dimension], element: ir.Type) -> ir.Type:
    """The result's type. `field` is blamed if there is no such vector."""
    try:
        return types.vector([size for size, _ in dimensions], element, [scalable for _, scalable in dimensions])
    except BuildError as error:
        raise draft.refuse(field, f"gives no valid result type: {error}") from None


@completes(*_TRANSFERS)
def _transfers_the_last_dimensions(draft: Draft) -> None:
    """As in MLIR's own syntax, the map defaults to the minor identity, and no dimension is known to be in bounds."""
    if not draft.has("base") or not draft.has(_TRANSFERS[draft.name]):
        return
    base = draft.type("base")
    if not isinstance(base, ir.MemRefType | ir.RankedTensorType):
        raise draft.refuse("base", f"expects a ranked memref or tensor, got {base}")
    if not draft.has("permutation_map"):
        rank = len(_dimensions(draft.type(_TRANSFERS[draft.name]))) - len(_dimensions(base.element_type))
        if not 0 <= rank <= base.rank:
            raise draft.refuse("permutation_map", f"must be given to transfer {rank} dimensions of {base}")
        draft.set("permutation_map", ir.AffineMap.get_minor_identity(base.rank, rank))
    if not draft.has("in_bounds"):
        draft.set("in_bounds", [False] * len(draft.value("permutation_map").results))


checks("vector.load", "vector.store", "vector.type_cast", *_TRANSFERS)(check_computable)
checks("vector.bitcast", "vector.gather", "vector.scatter", "vector.masked*")(check_scalable)
checks("vector.compressstore", "vector.expandload")(check_scalable)


@checks(*_TRANSFERS)
def _elements_have_a_size(draft: Draft) -> None:
    """The verifier divides the bits in the vector's last dimension by those in one element of the base."""
    element = _element(draft, "base")
    scalar = element.element_type if isinstance(element, ir.VectorType) else element
    sizeless = isinstance(scalar, ir.MemRefType | ir.UnrankedMemRefType | ir.OpaqueType)
    if sizeless or (isinstance(scalar, ir.IntegerType) and not scalar.width):
        raise draft.refuse("base", f"expects elements that have a size, got {element}")
    if isinstance(element, ir.VectorType) and not element.rank:
        raise draft.refuse("base", f"expects elements that are scalars, or vectors of rank 1 or more, got {element}")


@checks(*_TRANSFERS)
def _map_is_a_projection(draft: Draft) -> None:
    """The verifier works out the mask's type from the map before it has checked the map."""
    base, map = ir.ShapedType(draft.type("base")), draft.value("permutation_map")
    results = [str(result) for result in map.results]
    moved = [result for result in results if result != "0"]
    if map.n_symbols or map.n_dims != base.rank or len({f"d{i}" for i in range(base.rank)} & {*moved}) != len(moved):
        complaint = f"expects a map from the {base.rank} dimensions of the base to some of them or to 0, got {map}"
        raise draft.refuse("permutation_map", complaint)
    for vector in draft.types(_TRANSFERS[draft.name]):
        rank = len(_dimensions(vector)) - len(_dimensions(base.element_type))
        if len(results) != rank:
            raise draft.refuse("permutation_map", f"expects {rank} results, to transfer {vector}, got {map}")


@checks("vector.extract", "vector.insert")
def _position_is_inside(draft: Draft) -> None:
    vector, position = (
        draft.type("source" if draft.name == "vector.extract" else "dest"),
        draft.value("static_position"),
    )
    sizes = [size for size, _ in _dimensions(vector)]
    field = "mixed_position" if draft.has("mixed_position") else "static_position"
    if len(position) > len(sizes):
        raise draft.refuse(field, f"expects at most {len(sizes)} indices into {vector}, got {len(position)}")
    for index, size in zip(position, sizes, strict=False):
        if index != DYNAMIC and not _POISON_INDEX <= index < size:
            raise draft.refuse(field, f"has the index {index}, which is outside {vector}")


@checks("vector.insert")
def _inserts_what_fits(draft: Draft) -> None:
    """The verifier compares only the ranks."""
    value, dest = draft.type("value_to_store"), draft.type("dest")
    given, expected = _dimensions(value), _dimensions(dest)[len(draft.value("static_position")) :]
    if given != expected and len(given) == len(expected):
        raise draft.refuse("value_to_store", f"expects the last {len(given)} dimensions of {dest}, got {value}")


@checks("vector.scatter")
def _gives_its_base(draft: Draft) -> None:
    if draft.has("result"):
        check_same_type(draft, "result", "base")


@checks("vector.type_cast")
def _layout_has_results(draft: Draft) -> None:
    for field in ("memref", "result"):
        for type in draft.types(field):
            if isinstance(type, ir.MemRefType) and type.rank and not len(type.affine_map.results):
                raise draft.refuse(field, f"expects a memref with the default layout, got {type}")


@checks("vector.transpose")
def _is_a_permutation(draft: Draft) -> None:
    rank, permutation = len(_dimensions(draft.type("vector"))), draft.value("permutation")
    if sorted(permutation) != list(range(rank)):
        raise draft.refuse("permutation", f"expects each of the vector's {rank} dimensions once, got {permutation}")
    # MLIR's verifier compares the sizes, and not which of them are scalable.
    if draft.has("result") and (stated := draft.type("result")) != (expected := _transposed(draft)[0]):
        raise draft.refuse("result", f"expects {expected}, as permutation gives, got {stated}")


@checks("vector.multi_reduction")
def _reduces_its_own_dimensions(draft: Draft) -> None:
    """The verifier ignores a dimension that doesn't exist, and so accepts an op that reduces nothing."""
    source, reduced = draft.type("source"), draft.value("reduction_dims")
    if len(set(reduced) & set(range(len(_dimensions(source))))) != len(reduced):
        raise draft.refuse("reduction_dims", f"expects distinct dimensions of {source}, got {reduced}")


@checks("vector.scan")
def _scans_its_own_dimension(draft: Draft) -> None:
    source, scanned = draft.type("source"), draft.value("reduction_dim")
    if not 0 <= scanned < len(_dimensions(source)):
        raise draft.refuse("reduction_dim", f"expects a dimension of {source}, got {scanned}")
    expected, initial = _dimensions(source), draft.type("initial_value")
    del expected[scanned]
    if _differ_in_scaling(_dimensions(initial), expected):
        raise draft.refuse("initial_value", f"expects the scalable dimensions of source, {source}, got {initial}")


@checks("vector.outerproduct")
def _product_scales_with_its_factors(draft: Draft) -> None:
    expected = _dimensions(draft.type("lhs")) + _dimensions(draft.type("rhs"))
    for field in ("acc", "result"):
        for type in draft.types(field):
            if _differ_in_scaling(_dimensions(type), expected):
                raise draft.refuse(field, f"expects {_outer_product(draft)[0]}, as lhs and rhs give, got {type}")


@checks("vector.shuffle")
def _shuffles_something(draft: Draft) -> None:
    if not draft.value("mask"):
        raise draft.refuse("mask", "expects at least one index")


@checks("vector.contract")
def _has_a_map_for_each_operand(draft: Draft) -> None:
    if (count := len(draft.value("indexing_maps"))) != 3:
        raise draft.refuse("indexing_maps", f"expects 3 maps, for lhs, rhs and acc, got {count}")


@checks("vector.contract")
def _loops_scale_alike(draft: Draft) -> None:
    if draft.has("result"):
        check_same_type(draft, "result", "acc")
    seen: dict[str, tuple[_Dimension, str]] = {}
    for field, map in zip(("lhs", "rhs", "acc"), draft.value("indexing_maps"), strict=True):
        for index, dimension in zip(map.results, _dimensions(type := draft.type(field)), strict=False):
            first, source = seen.setdefault(str(index), (dimension, field))
            if _differ_in_scaling([dimension], [first]):
                raise draft.refuse(field, f"expects {index} to be as scalable as in {source}, got {type}")


@result_types("vector.contract")
def _type_of_the_accumulator(draft: Draft) -> list[ir.Type]:
    return draft.types("acc")


@result_types("vector.expandload", "vector.gather", "vector.maskedload")
def _type_of_the_pass_through(draft: Draft) -> list[ir.Type]:
    return draft.types("pass_thru")


@result_types("vector.scatter", "vector.transfer_write")
def _the_tensor_written_to(draft: Draft) -> list[ir.Type]:
    return [type for type in draft.types("base") if isinstance(type, ir.RankedTensorType)]


@result_types("vector.reduction")
def _an_element(draft: Draft) -> list[ir.Type]:
    return [_element(draft, "vector")]


@result_types("vector.transpose")
def _transposed(draft: Draft) -> list[ir.Type]:
    dimensions = _dimensions(draft.type("vector"))
    permuted = [dimensions[index] for index in draft.value("permutation")]
    return [_vector(draft, "permutation", permuted, _element(draft, "vector"))]


@result_types("vector.outerproduct")
def _outer_product(draft: Draft) -> list[ir.Type]:
    dimensions = _dimensions(draft.type("lhs")) + _dimensions(draft.type("rhs"))
    return [_vector(draft, "rhs", dimensions, _element(draft, "lhs"))]


@result_types("vector.from_elements")
def _one_dimension(draft: Draft) -> list[ir.Type]:
    if not (elements := draft.types("elements")):
        raise draft.refuse("elements", "expects at least one value")
    return [_vector(draft, "elements", [(len(elements), False)], elements[0])]


@result_types("vector.extract_strided_slice")
def _sliced(draft: Draft) -> list[ir.Type]:
    dimensions, sizes = _dimensions(draft.type("source")), draft.value("sizes")
    sliced = [(size, scalable) for size, (_, scalable) in zip(sizes, dimensions, strict=False)]
    return [_vector(draft, "sizes", sliced + dimensions[len(sliced) :], _element(draft, "source"))]


results_from_body("vector.mask")(as_yielded)
