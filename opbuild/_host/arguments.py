"""Removes a block's argument, and puts it back.

The bindings can only free an argument, and can only append one. Python may still hold a freed one, so its memory is
taken again at once, by an argument of an erased block: the allocator hands out what was freed last.
"""

from __future__ import annotations

from collections.abc import Callable

from opbuild._host import bindings, lifetime
from opbuild._host.bindings import ir

# More than the allocator keeps of one size for one thread.
_TRIES = 16


def remove(block: ir.Block, position: int) -> Callable[[], None]:
    """Nothing may use the argument. Returns what takes that back."""
    erased = erased_block(block.owner.context)
    _transfer(block, position, erased)

    def restore() -> None:
        later = len(block.arguments) - position
        _transfer(erased, 0, block)
        # Those that were after it go round to the end, each in its own memory again.
        for _ in range(later):
            spare = erased_block(block.owner.context, (each := block.arguments[position]).type).arguments[0]
            each.replace_all_uses_with(spare)
            spare.replace_all_uses_with(_transfer(block, position, block))

    return restore


def erased_block(context: ir.Context, *types: ir.Type) -> ir.Block:
    """The block of an op that is erased, and so lasts as long as the Context."""
    location = ir.Location.unknown(context)
    holder = bindings.create("builtin.module", [], [], None, None, 1, location, False, False)
    block = holder.regions[0].blocks.append(*types, arg_locs=[location] * len(types))
    lifetime.erase(holder)
    return block


def _transfer(source: ir.Block, position: int, target: ir.Block) -> ir.Value:
    """Free an argument, and append one like it to a block, at the same address if that can be had."""
    old = source.arguments[position]
    type, location = old.type, bindings.argument_location(old) or source.owner.location
    source.erase_argument(position)
    start = len(target.arguments)
    for count in range(_TRIES):
        target.add_argument(type, location)
        if target.arguments[start + count] == old:
            break
    for _ in range(count):
        target.erase_argument(start)
    return target.arguments[start]
