"""One tiled kernel for every contraction and convolution, compiled once in a process for each element type.

It computes c[i, m, n] += a[i, m, k] * b[i, k, n], where each letter stands for any number of loops. An element's offset
is a sum of one entry for each letter, from tables that the caller fills. So the kernel needs no maps or layouts.

A block of `b` is first packed into *panels*, each as wide as a tile, unless `b` is a constant that was packed already.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._shapes.sizes import DYNAMIC
from opbuild.dialects import arith, memref, scf, vector
from opbuild.jit import _linking, _lowering
from opbuild.jit._buffers import bytes_of
from opbuild.jit._ir import OWN, add_function, constant
from opbuild.jit._optimise.target import Target
from opbuild.jit._sizes import index

# The tables in the order in which they lie, each by its operand and its letter.
TABLES = ("ai", "bi", "ci", "am", "cm", "bn", "cn", "ak", "bk")
LETTERS = "imnk"
# A block of `b` has this many bytes along each side, and fills half of a small second-level cache.
_DEPTH, _BLOCK_ROW_BYTES = 256, 1024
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
    def block_width(self) -> int:
        return _BLOCK_ROW_BYTES // bytes_of(self.type)

    @property
    def block_size(self) -> int:
        return _DEPTH * self.block_width

    @property
    def contract(self) -> str:
        """Takes a, b, c, room for a block, the tables, the four letters' extents, and whether `b` is packed."""
        return _CONTRACT + self.element

    @property
    def extend(self) -> str:
        """Takes the tables, a table's start and length so far, and the extent and stride of a loop to go around it."""
        return _EXTEND + self.element

    @property
    def signatures(self) -> dict[str, list[ir.Type]]:
        number = ir.IndexType.get()
        flat = ir.MemRefType.get([DYNAMIC], self.type, ir.StridedLayoutAttr.get(DYNAMIC, [1]))
        tables = ir.MemRefType.get([DYNAMIC], number)
        return {self.contract: [*[flat] * 4, tables, *[number] * 5], self.extend: [tables, *[number] * 4]}


@cache
def addresses(kernel: Kernel) -> tuple[dict[str, int], object]:
    """Where its functions are, and what keeps them there."""
    with bindings.new_context(), ir.Location.unknown():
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


def _blocks(extent: ir.Value, step: int, body: Callable[[ir.Value, ir.Value], None]) -> None:
    """A loop whose body gets each block's start and length."""
    scf.for_(0, extent, step, lambda start: body(start, arith.minsi(arith.subi(extent, start), step)))


class _Body:
    def __init__(self, kernel: Kernel, *arguments: ir.Value) -> None:
        self.a, self.b, self.c, self.block, tables, *extents, packed = arguments
        self.kernel, self.extents = kernel, dict(zip(LETTERS, extents, strict=True))
        self.is_packed = arith.cmpi(packed, 0, arith.CmpIPredicate.NE)
        self.vector = ir.VectorType.get([kernel.lanes], kernel.type)
        self.tables, start = {}, index(0)
        for name in TABLES:
            self.tables[name] = _from(tables, start)
            start = arith.addi(start, self.extents[name[1]])
        self.sums = memref.alloca([kernel.target.rows, kernel.width], kernel.type, alignment=64)

    def entry(self, table: str, *position: ir.Value) -> ir.Value:
        return memref.load(self.tables[table], [arith.addi(*position) if len(position) > 1 else position[0]])

    def is_run(self, table: str, column: ir.Value, count: ir.Value) -> ir.Value:
        """Whether the columns from this one on fill a tile, and lie side by side."""
        width = self.kernel.width
        type = ir.VectorType.get([width], ir.IndexType.get())
        run = arith.addi(vector.broadcast(self.entry(table, column), type), arith.constant(list(range(width)), type))
        same = arith.cmpi(vector.load(self.tables[table], [column], type), run, arith.CmpIPredicate.EQ)
        return arith.andi(
            vector.reduction(same, vector.CombiningKind.AND), arith.cmpi(count, width, arith.CmpIPredicate.EQ)
        )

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
            a, b, c = (
                _from(each, self.entry(f"{name}i", i)) for name, each in (("a", self.a), ("b", self.b), ("c", self.c))
            )

            def columns(n: ir.Value, width: ir.Value) -> None:
                _blocks(self.extents["k"], _DEPTH, lambda k, depth: self.multiply_block(a, b, c, n, width, k, depth))

            _blocks(self.extents["n"], self.kernel.block_width, columns)

        scf.for_(0, self.extents["i"], 1, batch)

    def multiply_block(
        self, a: ir.Value, b: ir.Value, c: ir.Value, n: ir.Value, width: ir.Value, k: ir.Value, depth: ir.Value
    ) -> None:
        kernel, steps = self.kernel, _from(self.tables["ak"], k)

        def pack() -> ir.Value:
            rows = _from(self.tables["bk"], k)
            _blocks(
                width,
                kernel.width,
                lambda j, count: self.pack(
                    b, rows, depth, arith.addi(n, j), count, _from(self.block, arith.muli(j, depth))
                ),
            )
            return self.block

        def packed() -> ir.Value:
            return _from(b, arith.addi(arith.muli(n, self.extents["k"]), arith.muli(k, kernel.width)))

        (panels,) = scf.if_(self.is_packed, packed, pack)
        height = arith.select(self.is_packed, self.extents["k"], depth)

        def tiles(m: ir.Value, count: ir.Value) -> None:
            # A tile that reaches past the last row repeats that row, and drops those sums.
            last = arith.subi(count, 1)
            rows = [_from(a, self.entry("am", m, arith.minsi(last, row))) for row in range(kernel.target.rows)]

            def tile(j: ir.Value, columns: ir.Value) -> None:
                panel, few = _from(panels, arith.muli(j, height)), len(rows) // 2
                is_short = arith.cmpi(count, few, arith.CmpIPredicate.SLE)
                scf.if_(
                    is_short,
                    lambda: self.sum(rows[:few], steps, panel, depth),
                    lambda: self.sum(rows, steps, panel, depth),
                )
                self.add_sums(c, m, count, arith.addi(n, j), columns)

            _blocks(width, kernel.width, tile)

        _blocks(self.extents["m"], kernel.target.rows, tiles)

    def pack(self, b: ir.Value, rows: ir.Value, depth: ir.Value, n: ir.Value, count: ir.Value, panel: ir.Value) -> None:
        width = self.kernel.width
        whole = ir.VectorType.get([width], self.kernel.type)

        def by_rows() -> None:
            source = _from(b, self.entry("bn", n))
            scf.for_(
                0,
                depth,
                1,
                lambda k: _done(
                    vector.store(vector.load(source, [memref.load(rows, [k])], whole), panel, [arith.muli(k, width)])
                ),
            )

        def by_columns(first: ir.Value) -> None:
            last = arith.subi(count, 1)
            sources = [_from(b, self.entry("bn", n, arith.minsi(arith.addi(first, each), last))) for each in range(4)]
            part, target = ir.VectorType.get([4], self.kernel.type), _from(panel, first)

            def step(k: ir.Value) -> None:
                offset = memref.load(rows, [k])
                elements = vector.from_elements([memref.load(each, [offset]) for each in sources], part)
                vector.store(elements, target, [arith.muli(k, width)])

            scf.for_(0, depth, 1, step)

        scf.if_(self.is_run("bn", n, count), by_rows, lambda: _done(scf.for_(0, width, 4, by_columns)))

    def sum(self, rows: Sequence[ir.Value], steps: ir.Value, panel: ir.Value, depth: ir.Value) -> None:
        """The loop that takes the time. Its sums stay in registers."""
        kernel, starts = self.kernel, range(0, self.kernel.width, self.kernel.lanes)

        def step(k: ir.Value, *sums: ir.Value) -> list[ir.Value]:
            offset, start, earlier = memref.load(steps, [k]), arith.muli(k, kernel.width), iter(sums)
            right = [vector.load(panel, [arith.addi(start, each)], self.vector) for each in starts]
            left = (vector.broadcast(memref.load(row, [offset]), self.vector) for row in rows)
            return [self.add(next(earlier), self.multiply(x, y)) for x in left for y in right]

        zero = constant(-0.0 if isinstance(kernel.type, ir.FloatType) else 0, self.vector)
        sums = iter(scf.for_(0, depth, 1, [zero] * (len(rows) * len(starts)), step))
        for row in range(len(rows)):
            for start in starts:
                vector.store(next(sums), self.sums, [row, start])

    def add_sums(self, c: ir.Value, m: ir.Value, rows: ir.Value, n: ir.Value, columns: ir.Value) -> None:
        whole = ir.VectorType.get([self.kernel.width], self.kernel.type)

        def by_vectors(row: ir.Value) -> None:
            offset = arith.addi(self.entry("cm", m, row), self.entry("cn", n))
            vector.store(
                self.add(vector.load(c, [offset], whole), vector.load(self.sums, [row, 0], whole)), c, [offset]
            )

        def by_elements(row: ir.Value) -> None:
            target = _from(c, self.entry("cm", m, row))

            def step(column: ir.Value) -> None:
                offset = self.entry("cn", n, column)
                memref.store(
                    self.add(memref.load(target, [offset]), memref.load(self.sums, [row, column])), target, [offset]
                )

            scf.for_(0, columns, 1, step)

        scf.if_(
            self.is_run("cn", n, columns),
            lambda: _done(scf.for_(0, rows, 1, by_vectors)),
            lambda: _done(scf.for_(0, rows, 1, by_elements)),
        )


def _done(_: object) -> None:
    """For a body that yields nothing."""


def _from(buffer: ir.Value, start: ir.Value) -> ir.Value:
    """The rest of a flat buffer. Its size is never read."""
    type = ir.MemRefType.get([DYNAMIC], ir.MemRefType(buffer.type).element_type, ir.StridedLayoutAttr.get(DYNAMIC, [1]))
    return memref.subview(buffer, [start], [start], [1], type)
