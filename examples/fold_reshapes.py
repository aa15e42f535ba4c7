"""Folds a `tensor.collapse_shape` of a `tensor.expand_shape`.

opbuild opt in.mlir --pass examples/fold_reshapes.py:fold_reshapes
"""

import opbuild
from opbuild import DYNAMIC, TensorValue, ir, rewrite, types
from opbuild.dialects import tensor


def collapse_of_expand(collapse: tensor.CollapseShapeOperation) -> TensorValue | None:
    expand = opbuild.producer(collapse.src, tensor.ExpandShapeOperation)
    if expand is None:
        return None
    source, wanted = expand.src, collapse.result.type
    # Equal types are not enough if a size is dynamic: ?x? can come back as another ?x?.
    if source.type == wanted and DYNAMIC not in types.shape(wanted):
        return source
    groups = compose(expand.reassociation, collapse.reassociation)
    if groups is None:
        return None
    folded = source if len(groups) == len(types.shape(source)) else tensor.collapse_shape(source, groups)
    return folded if folded.type == wanted else tensor.cast(folded, wanted)


def compose(split: list[list[int]], merged: list[list[int]]) -> list[list[int]] | None:
    """The source's dimensions that each merged group holds, or None if one of them is left in pieces."""
    groups = [[dim for dim, pieces in enumerate(split) if set(pieces) <= set(group)] for group in merged]
    return groups if all(groups) and sum(map(len, groups)) == len(split) else None


def fold_reshapes(module: ir.Module) -> None:
    rewrite.apply(module, [collapse_of_expand])
