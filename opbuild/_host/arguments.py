"""Removes a block's argument, and puts it back. The bindings can only free one, and can only append one."""

from __future__ import annotations

from collections.abc import Callable

from opbuild._host import bindings, lifetime
from opbuild._host.bindings import ir

# More than an allocator keeps ready of one size.
_SPARES = 16


def remove(block: ir.Block, position: int) -> Callable[[], None]:
    """Nothing may use the argument. Returns what takes that back."""
    type, location = _outline(block, position)
    # Python may still hold the argument. Allocators hand out first what was freed last, so an erased block's new
    # argument nearly always takes its memory, and a mistaken use is then refused. Nothing else relies on that.
    erased = erased_block(type.context, *[type] * _SPARES)
    erased.add_argument(type, location)
    block.erase_argument(position)
    for _ in range(_SPARES // 2):
        erased.add_argument(type, location)

    def restore() -> None:
        """A new last argument takes over from the one before it, and so on down to the place of the removed one."""
        block.add_argument(type, location)
        for index in reversed(range(position, len(block.arguments) - 1)):
            _make_like(block, index + 1, *_outline(block, index))
            block.arguments[index].replace_all_uses_with(block.arguments[index + 1])
        _make_like(block, position, type, location)

    return restore


def _outline(block: ir.Block, position: int) -> tuple[ir.Type, ir.Location]:
    argument = block.arguments[position]
    return argument.type, bindings.argument_location(argument) or block.owner.location


def _make_like(block: ir.Block, position: int, type: ir.Type, location: ir.Location) -> None:
    (argument := block.arguments[position]).set_type(type)
    if bindings.argument_location(argument) is not None:
        argument.set_location(location)


def erased_block(context: ir.Context, *types: ir.Type) -> ir.Block:
    """The block of an op that is erased, and so lasts as long as the Context."""
    location = ir.Location.unknown(context)
    holder = bindings.create("builtin.module", [], [], None, None, 1, location, False, False)
    block = holder.regions[0].blocks.append(*types, arg_locs=[location] * len(types))
    lifetime.erase(holder)
    return block
