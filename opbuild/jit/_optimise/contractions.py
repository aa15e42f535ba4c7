"""Finds sums of products, whatever their maps, and hands them to the kernel."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import as_strided

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._host.structure import listed, precedes, producer_of
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import func, memref, scf
from opbuild.jit import _buffers, _sizes
from opbuild.jit._buffers import layout_of
from opbuild.jit._convention import Array
from opbuild.jit._ir import OWN, add_function, before, clone, constant, element_of, is_made_by, shape_of, symbols, text
from opbuild.jit._nests import Nest, blank, generic, nest_of, nests
from opbuild.jit._optimise import kernel, target
from opbuild.jit._optimise.kernel import LETTERS, TABLES, Kernel
from opbuild.jit._sizes import Size, index
from opbuild.jit._subscripts import Map, plain
from opbuild.jit._weights import Weights

PREFIX = f"{OWN}contraction."
_ELEMENTS = ("f32", "f64", "i32", "i64")
_CASTS = frozenset(f"arith.{name}" for name in ("extf", "truncf", "extsi", "extui", "trunci", "sitofp", "uitofp"))
# NumPy converts as these do.
_EXACT_CASTS = ("arith.extf", "arith.extsi", "arith.sitofp")
_Global: TypeAlias = tuple[str, ir.MemRefType]
# With fewer products than this, setting the kernel up takes longer than plain loops do.
_FEW = 4096


class _Products(NamedTuple):
    """The body `total + cast(x) * cast(y)`, in which the casts are optional."""

    addition: ir.Operation
    multiplication: ir.Operation
    casts: list[ir.Operation | None]


def _products(nest: Nest) -> _Products | None:
    if len(nest.inputs) != 2 or len(nest.outputs) != 1 or not nest.reductions:
        return None
    x, y, total = listed(nest.body.arguments)
    addition = producer_of(nest.yielded[0])
    if (
        addition is None
        or addition.name not in ("arith.addf", "arith.addi")
        or total not in (terms := listed(addition.operands))
    ):
        return None
    multiplication = producer_of(terms[terms[0] == total])
    if multiplication is None or multiplication.name not in ("arith.mulf", "arith.muli"):
        return None
    casts: dict[ir.Value, ir.Operation | None] = {}
    for factor in listed(multiplication.operands):
        cast = producer_of(factor)
        casts[cast.operands[0] if cast is not None and cast.name in _CASTS else factor] = cast
    if set(casts) != {x, y} or len(nest.steps) != 2 + sum(each is not None for each in casts.values()):
        return None
    return _Products(addition, multiplication, [casts[x], casts[y]])


def _flags(operation: ir.Operation) -> list[str]:
    stated = str(operation.attributes["fastmath"]) if "fastmath" in operation.attributes else "<none>"
    return [each for each in stated.partition("<")[2].removesuffix(">").replace(" ", "").split(",") if each != "none"]


def allow_reordering(module: ir.Module) -> None:
    """Mark the contractions, before fusing makes other sums look like them."""
    for nest in nests(module):
        if (products := _products(nest)) and products.addition.name == "arith.addf":
            for operation, more in (
                (products.addition, ["reassoc", "contract"]),
                (products.multiplication, ["contract"]),
            ):
                flags = ",".join(_flags(operation) + more)
                operation.attributes["fastmath"] = ir.Attribute.parse(f"#arith.fastmath<{flags}>")


class _Plan(NamedTuple):
    """A contraction as the kernel sees it."""

    order: tuple[int, int, int]
    """The operands that are its a, b and c."""
    loops: dict[str, list[int]]
    """Those of each letter, outermost first."""


def _plan(nest: Nest) -> _Plan | None:
    written = [each.variable for each in nest.maps[2]]
    parallel = [loop for loop in written if loop is not None]
    types = [each.type for each in nest.operands]
    if len(set(parallel)) + len(nest.reductions) != nest.loops or len(set(parallel)) != len(written):
        return None
    if any(not isinstance(each, ir.MemRefType) or each.memory_space is not None for each in types):
        return None
    if any(each.terms is None for map in nest.maps for each in map) or nest.reductions.intersection(parallel):
        return None
    extents = nest.static_extents
    if 0 in extents or (DYNAMIC not in extents and math.prod(extents) < _FEW):
        return None
    reads = [set().union(*(each.variables for each in map)) for map in nest.maps[:2]]
    running = [loop for loop in parallel if extents[loop] != 1]
    own = [[loop for loop in running if loop not in reads[1 - number]] for number in (0, 1)]
    # The kernel's vectors run along b, so that is the operand that follows the output's rows.
    b = 0 if own[0] and own[0][-1] == max(own[0] + own[1], key=running.index) and own[0][-1] in reads[0] else 1
    n = [loop for loop in own[b] if loop in reads[b]]
    loops = {"i": [loop for loop in running if loop in reads[0] & reads[1]], "m": own[1 - b], "n": n}
    return _Plan((1 - b, b, 2), {**loops, "k": sorted(nest.reductions)}) if n else None


def _strides(map: Map, strides: list[Size], loops: int) -> tuple[Size, list[Size]]:
    """The offset of the element that the first iteration reads, and the step that each loop takes."""
    steps: list[Size] = [0] * loops
    for each, stride in zip(map, strides, strict=True):
        for loop, coefficient in each.terms or ():
            steps[loop] = _sizes.add(steps[loop], _sizes.multiply(stride, coefficient))
    start = _sizes.total(_sizes.multiply(stride, each.constant) for each, stride in zip(map, strides, strict=True))
    return start, steps


def _drop_zeroing(nest: Nest) -> bool:
    """Erase the op that fills a new output with 0, if nothing else sees it so. The kernel needs no pass for that."""
    output, block = nest.outputs[0], bindings.block_of(nest.operation)
    if block is None or not is_made_by(output, "memref.alloc") or output in nest.inputs:
        return False
    earlier = [
        each.operation
        for each in _buffers.accesses(output)
        if each.operation.name not in _buffers.MEASURING
        and ((user := _buffers.lifted(each.operation, block)) is None or precedes(user, nest.operation, block))
    ]
    if len(earlier) != 1 or earlier[0].name != "linalg.generic" or bindings.block_of(earlier[0]) != block:
        return False
    fill = nest_of(earlier[0])
    if fill.steps or fill.outputs != [output] or not fill.covers(0):
        return False
    (value,) = fill.yielded
    source = producer_of(dict(zip(listed(fill.body.arguments), fill.inputs, strict=False)).get(value, value))
    if source is None or source.name != "arith.constant" or source.attributes["value"] != _zero(value.type):
        return False
    fill.operation.erase()
    return True


def _zero(type: ir.Type) -> ir.Attribute:
    return ir.FloatAttr.get(type, 0.0) if isinstance(type, ir.FloatType) else ir.IntegerAttr.get(type, 0)


class Contractions:
    """Replaces the contractions of bufferized IR by calls, of one function for each that differs."""

    def __init__(self, module: ir.Module, weights: Weights) -> None:
        self._module, self._weights, self._globals = module, weights, symbols(module)
        self._functions: dict[object, str] = {}
        self._packed: dict[object, _Global] = {}
        self.addresses: dict[str, int] = {}
        """Of the kernels' functions that the module now declares."""
        self.engines: list[object] = []
        # Listed first, since other nests are erased on the way.
        for nest, products in [(each, products) for each in nests(module) if (products := _products(each))]:
            if str(element_of(nest.outputs[0].type)) not in _ELEMENTS:
                continue
            may_reorder = products.addition.name == "arith.addi" or {"reassoc", "fast"} & {*_flags(products.addition)}
            if may_reorder and (plan := _plan(nest)):
                with before(nest.operation):
                    self._replace(nest, plan, products.casts)

    def _replace(self, nest: Nest, plan: _Plan, casts: list[ir.Operation | None]) -> None:
        chosen = Kernel(str(element_of(nest.outputs[0].type)), target.host())
        operands, b = nest.operands, plan.order[1]
        packed = self._pack(nest, plan, chosen, casts[b])
        # With a single row, each element of b is used once, and packing it would take longer than that.
        if packed is None and not plan.loops["m"]:
            return
        if chosen.contract not in self.addresses:
            addresses, engine = kernel.addresses(chosen)
            self.addresses |= addresses
            self.engines.append(engine)
            for name, types in chosen.signatures.items():
                add_function(self._module, name, types)
        if packed is not None:
            operands[b] = memref.get_global(*packed)
        types = [each.type for each in operands]
        is_packed, is_blank = packed is not None, _drop_zeroing(nest)
        key = (*types, *nest.maps, *nest.static_extents, *(each and each.name for each in casts), is_packed, is_blank)
        if key not in self._functions:
            name = self._functions[key] = f"{PREFIX}{len(self._functions)}"
            add_function(self._module, name, types, body=_Caller(nest, plan, chosen, casts, is_packed, is_blank).build)
        func.call(operands, self._functions[key], [])
        nest.operation.erase()

    def _pack(self, nest: Nest, plan: _Plan, chosen: Kernel, cast: ir.Operation | None) -> _Global | None:
        """A new global with b in panels, if b is a constant."""
        operand, map = nest.operands[plan.order[1]], nest.maps[plan.order[1]]
        source = producer_of(_buffers.root_of(operand, _buffers.SAME_BASE))
        if source is None or source.name != "memref.get_global" or (cast is not None and cast.name not in _EXACT_CASTS):
            return None
        name, groups = text(source, "name"), [tuple(plan.loops[letter]) for letter in "ikn"]
        # A loop that b doesn't run along repeats it, so its type doesn't give every extent.
        lengths = [nest.static_extents[loop] for group in groups for loop in group]
        if (key := (name, operand.type, map, *groups, *lengths, chosen)) not in self._packed:
            data = self._weights.constant(self._globals[name])
            matrices = None if data is None else _matrices(data, operand, map, groups, nest.static_extents)
            if matrices is None:
                return None
            self._packed[key] = self._weights.add(self._module, chosen.packed(matrices), chosen.type)
        return self._packed[key]


def _matrices(data: Array, view: ir.Value, map: Map, groups: list[tuple[int, ...]], extents: list[int]) -> Array | None:
    """A view of a constant, with an axis for each group of loops. None unless it plainly lies within the constant."""
    shape, (offset, strides) = shape_of(view), _buffers.stated_layout(ir.MemRefType(view.type))
    order = [loop for group in groups for loop in group]
    if DYNAMIC in (offset, *shape, *strides, *(extents[loop] for loop in order)) or data.dtype == bool:
        return None
    # Packing a window would repeat its elements.
    if any(
        each.text != "0" and (each.variable is None or size != extents[each.variable])
        for each, size in zip(map, shape, strict=True)
    ):
        return None
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    if min(offset, *reaches) < 0 or offset + sum(reaches) >= data.size:
        return None
    steps = [sum(step for each, step in zip(map, strides, strict=True) if each.variable == loop) for loop in order]
    flat = np.ascontiguousarray(data).reshape(-1)[offset:]
    looped = as_strided(flat, [extents[loop] for loop in order], [step * data.itemsize for step in steps])
    return looped.reshape([math.prod(extents[loop] for loop in group) for group in groups])


def _converted(operand: ir.Value, cast: ir.Operation) -> ir.Value:
    loops = plain(range(len(shape_of(operand))))
    copy = blank(operand, _sizes.sizes(operand), cast.result.type, shape_of(operand))
    generic(
        len(loops), [(operand, loops)], [(copy, loops)], lambda each, _: clone(cast, {cast.operands[0]: each}).result
    )
    return copy


class _Caller(NamedTuple):
    """The body of the function that stands for a contraction."""

    nest: Nest
    plan: _Plan
    kernel: Kernel
    casts: list[ir.Operation | None]
    is_packed: bool
    is_blank: bool
    """Whether the output is to be taken for 0, whatever it holds."""

    def build(self, *operands: ir.Value) -> None:
        nest, rows = self.nest, self.plan.loops["m"]
        extents: list[Size] = list(nest.static_extents)
        for loop, (number, axis) in nest.sources.items():
            if _sizes.is_number(extents[loop], DYNAMIC):
                extents[loop] = index(_sizes.size(operands[number], axis))

        def start() -> None:
            if self.is_blank:
                every, element = plain(range(len(nest.maps[2]))), element_of(operands[2].type)
                generic(len(every), [], [(operands[2], every)], lambda _: constant(0, element))

        def by_loops() -> None:
            start()
            copy = clone(nest.operation, {})
            for position, operand in enumerate(operands):
                copy.operands[position] = operand

        def by_kernel() -> None:
            self.call(list(operands), extents)

        # The number of rows may turn out to be 1, as it does when a model decodes.
        has_windows = any(each.is_computed for map in nest.maps for each in map)
        if not self.is_packed and not has_windows and not any(isinstance(extents[loop], int) for loop in rows):
            is_thin = _sizes.equal(_sizes.product(extents[loop] for loop in rows), 1)
            is_unfit, otherwise = _sizes.either(is_thin, _sizes.any_zero(extents)), by_loops
        else:
            is_unfit, otherwise = _sizes.any_zero(extents), start
        if isinstance(is_unfit, bool):
            by_kernel()
        else:
            scf.if_(is_unfit, otherwise, by_kernel)

    def call(self, operands: list[ir.Value], extents: list[Size]) -> None:
        plan, chosen = self.plan, self.kernel
        counts = {letter: _sizes.product(extents[loop] for loop in plan.loops[letter]) for letter in LETTERS}
        length = _sizes.total([*(counts[name[1]] for name in TABLES), chosen.width])
        tables = memref.alloc([index(length)], ir.IndexType.get())
        block = memref.alloc([0 if self.is_packed else chosen.block_size], chosen.type, alignment=64)
        owned, flats, steps = [tables, block], {}, {}
        for name, number in zip("abc", plan.order, strict=True):
            operand, is_packed = operands[number], self.is_packed and name == "b"
            if name != "c" and not is_packed and (cast := self.casts[number]) is not None:
                owned.append(operand := _converted(operand, cast))
            layout = layout_of(operand)
            if is_packed:
                start, steps[name] = layout.offset, _packed_steps(plan, extents, layout.strides[0])
            else:
                start, steps[name] = _strides(self.nest.maps[number], layout.strides, self.nest.loops)
                start = _sizes.add(start, layout.offset)
            # Offsets count from the lowest element, since an index must not be negative.
            flats[name] = _flat(operand, _buffers.Layout(start, extents, steps[name]).ends()[0], chosen)
        start = 0
        for name in TABLES:
            loops = plan.loops[name[1]]
            _tabulate(chosen, tables, start, [extents[n] for n in loops], [steps[name[0]][n] for n in loops])
            start = _sizes.add(start, counts[name[1]])
        numbers = map(index, [*counts.values(), int(self.is_packed), int(self.is_blank)])
        func.call([*flats.values(), _flat(block, 0, chosen), tables, *numbers], chosen.contract, [])
        for each in owned:
            memref.dealloc(each)


def _packed_steps(plan: _Plan, extents: list[Size], batch: Size) -> list[Size]:
    """The kernel finds its own way within a batch."""
    steps: list[Size] = [0] * len(extents)
    for loop in reversed(plan.loops["i"]):
        steps[loop], batch = batch, _sizes.multiply(batch, extents[loop])
    return steps


def _flat(buffer: ir.Value, start: Size, chosen: Kernel) -> ir.Value:
    base = memref.extract_strided_metadata(buffer)[0]
    return memref.reinterpret_cast(base, [index(start)], [index(0)], [1], chosen.signatures[chosen.contract][0])


def _tabulate(chosen: Kernel, tables: ir.Value, start: Size, extents: list[Size], steps: list[Size]) -> None:
    lowest = _buffers.Layout(0, extents, steps).ends()[0]
    memref.store(index(_sizes.subtract(0, lowest)), tables, [index(start)])
    length: Size = 1
    for extent, step in zip(reversed(extents), reversed(steps), strict=True):
        func.call([tables, *map(index, (start, length, extent, step))], chosen.extend, [])
        length = _sizes.multiply(length, extent)
