"""One tiled kernel for every contraction and convolution, compiled once in a process for each element type.

It computes c[i, m, n] += a[i, m, k] * b[i, k, n], where each letter stands for any number of loops. An element's offset
is a sum of one entry for each letter, from tables that the caller fills. So the kernel needs no maps or layouts.

A block of `b` is first packed into *panels*, each as wide as a tile, unless `b` is a constant that was packed already.
A *blank* `c` is taken for 0, whatever it holds.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from opbuild._codecs.ndarrays import dtype_of
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, memref, scf, vector
from opbuild.jit import _linking, _lowering
from opbuild.jit._buffers import bytes_of
from opbuild.jit._convention import Array, aligned
from opbuild.jit._ir import OWN, add_function, constant
from opbuild.jit._optimise.target import Target
from opbuild.jit._sizes import index

# The tables in the order in which they lie, each by its operand and its letter.
TABLES = ("ai", "bi", "ci", "am", "cm", "bn", "cn", "ak", "bk")
LETTERS = "imnk"
# A block of `b` has this many rows, of this many bytes, and fills half of a small second-level cache.
_DEPTH, _BLOCK_ROW_BYTES = 256, 1024
_LINE_BYTES = 64
# How many of a panel's rows ahead to fetch, since weights come from memory.
_AHEAD = 32
_Is = arith.CmpIPredicate
_CONTRACT, _EXTEND = f"{OWN}contract.", f"{OWN}extend."


class Kernel(NamedTuple):
    element: str
    target: Target

    @property
    def type(self) -> ir.Type:
        return ir.Type.parse(self.element)

    @property
    def lanes(self) -> int:
        return self.target.vector_bytes // bytes_of(self.type)

    @property
    def width(self) -> int:
        """Of a tile, and of a panel. The tables must be followed by this many spare entries."""
        return self.lanes * self.target.vectors

    @property
    def widths(self) -> list[int]:
        """Those that the last tile of a row may have. Each takes time to compile."""
        return list(range(self.width // 2, self.width + 1, self.lanes))

    @property
    def block_width(self) -> int:
        return _BLOCK_ROW_BYTES // bytes_of(self.type)

    @property
    def block_size(self) -> int:
        return _DEPTH * self.block_width

    @property
    def contract(self) -> str:
        """Takes a, b, c, room for a block, the tables, the letters' extents, and whether b is packed and c blank."""
        return _CONTRACT + self.element

    @property
    def extend(self) -> str:
        """Takes the tables, a table's start and length so far, and the extent and stride of a loop to go around it."""
        return _EXTEND + self.element

    @property
    def signatures(self) -> dict[str, list[ir.Type]]:
        number = ir.IndexType.get()
        flat = _flat(self.type)
        tables = ir.MemRefType.get([DYNAMIC], number)
        return {self.contract: [*[flat] * 4, tables, *[number] * 6], self.extend: [tables, *[number] * 4]}

    def packed(self, b: Array) -> Array:
        """From batches of rows of columns, each batch's blocks in the order in which they are used."""
        batches, depth, columns = b.shape
        result = aligned((batches, depth * (columns + -columns % self.width)), dtype_of(self.type), _LINE_BYTES)
        start = 0
        for n, k in itertools.product(range(0, columns, self.block_width), range(0, depth, _DEPTH)):
            block = b[:, k : k + _DEPTH, n : n + self.block_width]
            if spare := -block.shape[2] % self.width:
                block = np.pad(block, [(0, 0), (0, 0), (0, spare)])
            panels = block.reshape(batches, block.shape[1], -1, self.width).swapaxes(1, 2).reshape(batches, -1)
            result[:, start : start + panels.shape[1]] = panels
            start += panels.shape[1]
        return result


@cache
def addresses(kernel: Kernel) -> tuple[dict[str, int], object]:
    """Where its functions are, and what keeps them there."""
    with bindings.new_context(), ir.Location.name("kernel"):
        module = ir.Module.create()
        add_function(module, kernel.extend, kernel.signatures[kernel.extend], body=_extend)
        add_function(
            module,
            kernel.contract,
            kernel.signatures[kernel.contract],
            body=lambda *given: _Body(kernel, *given).build(),
        )
        _lowering.kernel_to_llvm(module)
        return _linking.export(module, list(kernel.signatures))


def _extend(tables: ir.Value, start: ir.Value, length: ir.Value, extent: ir.Value, stride: ir.Value) -> None:
    def step(position: ir.Value) -> None:
        memref.store(arith.addi(memref.load(tables, [arith.subi(position, length)]), stride), tables, [position])

    scf.for_(arith.addi(start, length), arith.addi(start, arith.muli(length, extent)), 1, step)


def _repeat(count: ir.Value | int, body: Callable[[ir.Value], object], step: int = 1) -> None:
    def turn(position: ir.Value) -> None:
        body(position)

    scf.for_(0, count, step, turn)


def _blocks(extent: ir.Value, step: int, body: Callable[[ir.Value, ir.Value], None]) -> None:
    """A loop whose body gets each block's start and length."""
    _repeat(extent, lambda start: body(start, arith.minsi(arith.subi(extent, start), step)), step)


def _from(buffer: ir.Value, start: ir.Value) -> ir.Value:
    """The rest of a flat buffer. Its size is never read."""
    return memref.subview(buffer, [start], [start], [1], _flat(ir.MemRefType(buffer.type).element_type))


def _flat(element: ir.Type) -> ir.MemRefType:
    return ir.MemRefType.get([DYNAMIC], element, ir.StridedLayoutAttr.get(DYNAMIC, [1]))


class _Block(NamedTuple):
    """Some of b's columns and rows, and one batch of each operand."""

    a: ir.Value
    b: ir.Value
    c: ir.Value
    n: ir.Value
    width: ir.Value
    k: ir.Value
    depth: ir.Value


class _Body:
    def __init__(self, kernel: Kernel, *arguments: ir.Value) -> None:
        *self.operands, self.panels, tables = arguments[:5]
        self.kernel, self.extents = kernel, dict(zip(LETTERS, arguments[5:-2], strict=True))
        self.is_packed, self.is_blank = (arith.cmpi(each, 0, _Is.NE) for each in arguments[-2:])
        self.tables, start = {}, index(0)
        for name in TABLES:
            self.tables[name] = _from(tables, start)
            start = arith.addi(start, self.extents[name[1]])
        rows = kernel.target.rows
        self.sums = memref.alloca([rows, kernel.width], kernel.type, alignment=64)
        self.gathered = _from(memref.alloca([rows * _DEPTH], kernel.type), index(0))
        self.gathered_steps = _from(memref.alloca([_DEPTH], ir.IndexType.get()), index(0))

    def entry(self, table: str, *position: ir.Value) -> ir.Value:
        return memref.load(self.tables[table], [arith.addi(*position) if len(position) > 1 else position[0]])

    def is_run(self, table: str, column: ir.Value, count: ir.Value, width: int) -> ir.Value:
        """Whether there are `width` columns from this one on, and they lie side by side."""
        type = ir.VectorType.get([width], ir.IndexType.get())
        run = arith.addi(vector.broadcast(self.entry(table, column), type), arith.constant(list(range(width)), type))
        same = arith.cmpi(vector.load(self.tables[table], [column], type), run, _Is.EQ)
        return arith.andi(vector.reduction(same, vector.CombiningKind.AND), arith.cmpi(count, width, _Is.EQ))

    def rounded(self, columns: ir.Value) -> ir.Value:
        """The least width of a tile that has so many."""
        lanes = self.kernel.lanes
        return arith.maxsi(arith.andi(arith.addi(columns, lanes - 1), -lanes), self.kernel.widths[0])

    def add(self, left: ir.Value, right: ir.Value) -> ir.Value:
        if isinstance(self.kernel.type, ir.FloatType):
            return arith.addf(left, right, fastmath=arith.FastMathFlags.CONTRACT)
        return arith.addi(left, right)

    def multiply(self, left: ir.Value, right: ir.Value) -> ir.Value:
        if isinstance(self.kernel.type, ir.FloatType):
            return arith.mulf(left, right, fastmath=arith.FastMathFlags.CONTRACT)
        return arith.muli(left, right)

    def build(self) -> None:
        def batch(i: ir.Value) -> None:
            a, b, c = (_from(each, self.entry(f"{name}i", i)) for name, each in zip("abc", self.operands, strict=True))

            def columns(n: ir.Value, width: ir.Value) -> None:
                _blocks(self.extents["k"], _DEPTH, lambda *rows: self.multiply_block(_Block(a, b, c, n, width, *rows)))

            _blocks(self.extents["n"], self.kernel.block_width, columns)

        _repeat(self.extents["i"], batch)

    def multiply_block(self, block: _Block) -> None:
        kernel = self.kernel

        def pack() -> ir.Value:
            _blocks(block.width, kernel.width, partial(self.pack, block))
            return self.panels

        def packed() -> ir.Value:
            width = arith.andi(arith.addi(block.width, kernel.width - 1), -kernel.width)
            return _from(block.b, arith.addi(arith.muli(block.n, self.extents["k"]), arith.muli(block.k, width)))

        (panels,) = scf.if_(self.is_packed, packed, pack)

        def tiles(m: ir.Value, count: ir.Value) -> None:
            steps, *rows = self.rows(block, m, count)

            def tile(j: ir.Value, columns: ir.Value) -> None:
                add_up = partial(self.add_up, steps, _from(panels, arith.muli(j, block.depth)), block.depth, rows)
                narrower = kernel.widths[:-1]
                cases = [partial(add_up, width) for width in narrower]
                scf.index_switch(self.rounded(columns), narrower, partial(add_up, kernel.width), cases)
                self.add_to(block, m, count, arith.addi(block.n, j), columns)

            _blocks(block.width, kernel.width, tile)

        _blocks(self.extents["m"], kernel.target.rows, tiles)

    def pack(self, block: _Block, j: ir.Value, count: ir.Value) -> None:
        """Fill the panel that starts at the block's column `j`. Past the last column, that one is repeated."""
        width, n = self.kernel.width, arith.addi(block.n, j)
        panel, steps = _from(self.panels, arith.muli(j, block.depth)), _from(self.tables["bk"], block.k)

        def copy(target: ir.Value, read: Callable[[ir.Value], ir.Value]) -> None:
            _repeat(block.depth, lambda k: vector.store(read(memref.load(steps, [k])), target, [arith.muli(k, width)]))

        def by_rows(first: ir.Value, columns: int) -> None:
            source, type = _from(block.b, self.entry("bn", n, first)), ir.VectorType.get([columns], self.kernel.type)
            copy(_from(panel, first), lambda offset: vector.load(source, [offset], type))

        def by_columns(first: ir.Value) -> None:
            last, part = arith.subi(count, 1), ir.VectorType.get([4], self.kernel.type)
            columns = [arith.minsi(arith.addi(first, each), last) for each in range(4)]
            sources = [_from(block.b, self.entry("bn", n, each)) for each in columns]
            copy(_from(panel, first), lambda at: vector.from_elements([memref.load(x, [at]) for x in sources], part))

        def part(first: ir.Value) -> None:
            def singly() -> None:
                _repeat(step, lambda each: by_columns(arith.addi(first, each)), 4)

            is_run = self.is_run("bn", arith.addi(n, first), arith.minsi(arith.subi(count, first), step), step)
            scf.if_(is_run, lambda: by_rows(first, step), singly)

        step, is_run = max(self.kernel.lanes, 4), self.is_run("bn", n, count, width)
        scf.if_(is_run, lambda: by_rows(index(0), width), lambda: _repeat(self.rounded(count), part, step))

    def rows(self, block: _Block, m: ir.Value, count: ir.Value) -> Sequence[ir.Value]:
        """The offsets along a row of `a`, and then a tile's rows. Past the last row, that one is repeated."""
        height, last, steps = self.kernel.target.rows, arith.subi(count, 1), _from(self.tables["ak"], block.k)
        rows = [_from(block.a, self.entry("am", m, arith.minsi(last, row))) for row in range(height)]

        def gather() -> list[ir.Value]:
            copies = [_from(self.gathered, index(row)) for row in range(height)]

            def step(k: ir.Value) -> None:
                offset, place = memref.load(steps, [k]), arith.muli(k, height)
                memref.store(place, self.gathered_steps, [k])
                for row, copy in zip(rows, copies, strict=True):
                    memref.store(memref.load(row, [offset]), copy, [place])

            _repeat(block.depth, step)
            return [self.gathered_steps, *copies]

        # Elements that lie far apart would drive each other out of the cache between one panel and the next.
        stride = arith.subi(memref.load(steps, [1]), memref.load(steps, [0]))
        is_strided = arith.cmpi(stride, _LINE_BYTES // bytes_of(self.kernel.type), _Is.UGT)
        is_reused = arith.cmpi(block.width, 2 * self.kernel.width, _Is.SGT)
        return scf.if_(arith.andi(is_strided, is_reused), gather, lambda: [steps, *rows])

    def add_up(self, steps: ir.Value, panel: ir.Value, depth: ir.Value, rows: Sequence[ir.Value], width: int) -> None:
        """The loop that takes the time. Its sums stay in registers."""
        kernel, starts = self.kernel, range(0, width, self.kernel.lanes)
        type = ir.VectorType.get([kernel.lanes], kernel.type)

        def step(k: ir.Value, *sums: ir.Value) -> list[ir.Value]:
            offset, start, earlier = memref.load(steps, [k]), arith.muli(k, kernel.width), iter(sums)
            memref.prefetch(panel, [arith.addi(start, _AHEAD * kernel.width)], False, 3, True)
            right = [vector.load(panel, [arith.addi(start, each)], type) for each in starts]
            left = (vector.broadcast(memref.load(row, [offset]), type) for row in rows)
            return [self.add(next(earlier), self.multiply(x, y)) for x in left for y in right]

        zero = constant(-0.0 if isinstance(kernel.type, ir.FloatType) else 0, type)
        sums = iter(scf.for_(0, depth, 1, [zero] * (len(rows) * len(starts)), step))
        for row in range(len(rows)):
            for start in starts:
                vector.store(next(sums), self.sums, [row, start])

    def add_to(self, block: _Block, m: ir.Value, rows: ir.Value, n: ir.Value, columns: ir.Value) -> None:
        """Add a tile's sums to c: by whole rows if they can be, or else by vectors, or else one at a time."""
        c, is_blank = block.c, arith.andi(self.is_blank, arith.cmpi(block.k, 0, _Is.EQ))

        def added(old: ir.Value, sums: ir.Value) -> ir.Value:
            return self.add(arith.select(is_blank, constant(0, old.type), old), sums)

        def in_runs(width: int, first: ir.Value, count: ir.Value, otherwise: Callable[[], None]) -> None:
            type = ir.VectorType.get([width], self.kernel.type)

            def step(row: ir.Value) -> None:
                offset = arith.addi(self.entry("cm", m, row), self.entry("cn", n, first))
                total = added(vector.load(c, [offset], type), vector.load(self.sums, [row, first], type))
                vector.store(total, c, [offset])

            scf.if_(self.is_run("cn", arith.addi(n, first), count, width), lambda: _repeat(rows, step), otherwise)

        def singly(column: ir.Value) -> None:
            target = _from(c, self.entry("cn", n, column))

            def step(row: ir.Value) -> None:
                offset = self.entry("cm", m, row)
                total = added(memref.load(target, [offset]), memref.load(self.sums, [row, column]))
                memref.store(total, target, [offset])

            _repeat(rows, step)

        def part(first: ir.Value, count: ir.Value) -> None:
            in_runs(self.kernel.lanes, first, count, lambda: _repeat(count, lambda j: singly(arith.addi(first, j))))

        in_runs(self.kernel.width, index(0), columns, lambda: _blocks(columns, self.kernel.lanes, part))
