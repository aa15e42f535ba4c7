"""`opbuild.add_block`: further blocks for the region whose body is running."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from opbuild._build.journal import transactions
from opbuild._build.locations import locate
from opbuild._build.regions import Construction
from opbuild._codecs.base import own
from opbuild._errors import BuildError, blame
from opbuild._host.bindings import ir
from opbuild._ops.values import as_types
from opbuild._static.annotations import TypeLike


def add_block(argument_types: Sequence[TypeLike] = ()) -> ir.Block:
    """Append a block to the region whose body is running. Fill it under `with ir.InsertionPoint(block):`."""
    construction = next(transactions(), None)
    if not isinstance(construction, Construction):
        raise BuildError("add_block: no region is being built: call it from a region's or a function's body")
    with blame("add_block: argument_types"), construction.context:
        types = [own(type) for type in as_types(argument_types)]
    location = locate(None, construction.site.caches, "add_block", sys._getframe())
    return construction.region.blocks.append(*types, arg_locs=[location] * len(types))
