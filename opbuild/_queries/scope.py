"""Whether an op at some place may use a value."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

from opbuild._errors import Mismatch
from opbuild._host import bindings, lifetime, structure
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.registry import traits_of


def check(value: ir.Value, block: ir.Block, user: ir.Operation | None, finished: bool = False) -> None:
    """Raise unless an op just before `user`, or else at the block's end, could take the value as an operand.

    In a block that is still being filled, and unless the IR is `finished`, dominance is left to the verifier.
    """
    if value.type.context is not block.owner.context:
        raise Mismatch(f"got a value of type {value.type} that belongs to another Context")
    owner = value.owner
    producer = None if isinstance(owner, ir.Block) else owner.operation
    home = owner if isinstance(owner, ir.Block) else bindings.block_of(owner.operation)
    crossed: list[ir.Operation] = []
    given = user
    here: ir.Block | None = block
    while home is not None and here is not None and here != home and here.region != home.region:
        crossed.append(user := here.owner.operation)
        here = bindings.block_of(user)
    if home is None or here is None:
        if home is not None and lifetime.is_erased(home.owner.operation):
            raise Mismatch(f"got a value of type {value.type} whose op was erased")
        raise Mismatch(
            f"got a value of type {value.type} that is out of scope here: "
            "it belongs to another function or module, or to a region that has ended"
        )
    for each in crossed:
        if "isolated" in traits_of(each):
            raise Mismatch(f"got a value from outside {each.name}, which is isolated from above: it is out of scope")
    if here != home:
        ended = finished or (user is not None and (user is given or next(bindings.following(user), None) is not None))
        if ended and not structure.dominates(home, here):
            where = "not defined before the op being replaced" if finished else "not defined before the insertion point"
            raise Mismatch(f"got a value of type {value.type} that is {where} on every path: it is in another block")
        return
    if producer is None or user is None:
        return
    if finished and producer == user:
        raise Mismatch(f"got a result of the {user.name} that is being replaced, which would then use itself")
    in_order = producer != user and (structure.precedes if finished else bindings.precedes)(producer, user, here)
    if not in_order and not is_graph(here):
        where = "not defined before the op being replaced" if finished else "defined after the insertion point"
        raise Mismatch(f"got a value of type {value.type} that is {where}")


def check_at(value: ir.Value, user: ir.Operation) -> None:
    """`check`, at an op of finished IR."""
    if (block := bindings.block_of(user)) is None:
        raise Mismatch(f"can't be used at a {user.name} that is in no block")
    if not _feeds(value, user):
        check(value, block, user, finished=True)


def is_graph(block: ir.Block) -> bool:
    """Whether a block's ops may be in any order. They may in an op that nothing defines, if it is the only block."""
    owner = block.owner.operation
    if (spec := registry.find(owner.name)) is not None:
        allowed = "graph_regions" in spec.traits
    else:
        allowed = not owner.context.is_registered_operation(owner.name)
    return allowed and len(list(islice(block.region.blocks, 2))) == 1


def is_terminator(operation: ir.Operation) -> bool:
    """Of an op with no schema, only its successors and its place can tell."""
    if (spec := registry.find(operation.name)) is not None:
        return "terminator" in spec.traits
    if len(operation.successors):
        return True
    block = bindings.block_of(operation)
    if block is None or "no_terminator" in traits_of(block.owner.operation):
        return False
    return next(bindings.following(operation), None) is None


def dominates(first: ir.Operation | ir.Block, second: ir.Operation | ir.Block, encloses: bool = True) -> bool:
    """As MLIR's DominanceInfo. An op dominates those inside it only if `encloses`: its results don't."""
    home = first if isinstance(first, ir.Block) else bindings.block_of(first)
    user, here = (None, second) if isinstance(second, ir.Block) else (second, bindings.block_of(second))
    if not isinstance(first, ir.Block) and user is not None and first == user:
        return True
    while here is not None and (home is None or here.region != home.region):
        user = here.owner.operation
        if not isinstance(first, ir.Block) and user == first:
            return encloses
        here = bindings.block_of(user)
    if home is None or here is None:
        return False
    if here != home:
        return structure.dominates(home, here)
    if isinstance(first, ir.Block) or is_graph(here):
        return True
    return user is not None and structure.precedes(first, user, here)


def _feeds(value: ir.Value, user: ir.Operation) -> bool:
    """Whether the value is an operand of the op, or of an op shortly upstream of it. Most that patterns use are."""
    candidates = structure.listed(user.operands)
    if value in candidates:
        return True
    for candidate in islice(candidates, structure.NEARBY):
        if (producer := structure.producer_of(candidate)) is not None:
            if value in (operands := structure.listed(producer.operands)):
                return True
            candidates += operands
    return False


def captured(regions: Iterable[ir.Region]) -> list[ir.Value]:
    """The values from outside some regions that ops inside them use, in the order of their first use."""
    blocks = [block for region in regions for block in region]
    arguments = {argument for block in blocks for argument in structure.listed(block.arguments)}
    used = free_values([each for block in blocks for each in structure.operations_in(block)])
    return [value for value in used if value not in arguments]


def free_values(operations: Iterable[ir.Operation]) -> list[ir.Value]:
    """The values that some ops, or ops inside them, use and don't define."""
    used: dict[ir.Value, None] = {}
    defined: set[ir.Value] = set()
    for operation in structure.walk(*operations):
        used.update(dict.fromkeys(structure.listed(operation.operands)))
        defined.update(structure.listed(operation.results))
        for block in structure.blocks_of(operation):
            defined.update(structure.listed(block.arguments))
    return [value for value in used if value not in defined]
