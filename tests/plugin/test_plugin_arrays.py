"""Over random calls of array functions, operators and indexing, the plugin's type or its refusal is the runtime's.

NumPy says what a dynamic size comes to, and refuses what the runtime would refuse only once the IR runs.
"""

import operator
import random
import re
from contextlib import nullcontext
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import opbuild
from opbuild import DYNAMIC, BuildError, types
from tests.plugin.support import reported, revealed_sizes, slices_by_values, typeless
from tests.support import MAJOR

HEADER = """\
from typing import Any, Literal, NewType, reveal_type

from opbuild import F32, I1, I64, MemRef, Tensor, Vector, arrays
from opbuild.dialects import arith, tensor, vector

M = NewType("M", int)
N = NewType("N", int)
Four = Literal[4]
Eight = Literal[8]
"""
NAMES = {"M": 13, "N": 11}
COUNT = 320


class Case(random.Random):
    """One expression. Some cases hide sizes from the checker."""

    def __init__(self, seed):
        super().__init__(seed)
        self.name, self.hides, self.kind = f"case_{seed}", seed % 7 == 0, KINDS[seed % len(KINDS)]
        self.parameters = {"names": ("Tensor[F32, M, N]", ["M", "N"], "f32")}
        self.shape = [self.size() for _ in range(self.randint(1, 3))]
        self.expression = self.kind(self)

    def size(self):
        return self.choice([1, 2, 3, 4, 6, "M", "N", "N"])

    def value(self, shape, element="f32"):
        sizes = [f"Literal[{size}]" if size not in NAMES else size for size in shape]
        sizes = ["Any" if self.hides and self.random() < 0.4 else size for size in sizes]
        name = f"v{len(self.parameters)}"
        self.parameters[name] = f"Tensor[{', '.join([element.upper(), *sizes])}]", list(shape), element
        return name

    def spoiled(self, shape):
        shape = list(shape)
        if shape and self.random() < 0.3:
            at = self.randrange(len(shape))
            shape[at : at + 1] = self.choice([[], [self.size()], [self.size()], [shape[at], 2]])
        return shape

    def shrunk(self):
        return self.spoiled(1 if self.random() < 0.3 else size for size in self.shape[self.choice([0, 0, 1]) :])

    def axis(self, more=0):
        rank = len(self.shape) + more + (self.random() < 0.15)
        return self.randrange(-rank, rank)

    def axes(self, more=0):
        return self.choice([self.axis(more), (self.axis(more),), (self.axis(more), self.axis(more))])

    def measure(self, size):
        if size not in NAMES:
            return str(size)
        axis = list(NAMES).index(size)
        return self.choice([f"tensor.dim(names, {axis})", f"arrays.sizes(names)[{axis}]", size.lower()])

    def source(self):
        parameters = ", ".join(f"{name}: {annotation}" for name, (annotation, *_) in self.parameters.items())
        return f"def {self.name}({parameters}) -> None: m, n = arrays.sizes(names); reveal_type({self.expression})\n"


def elementwise(case):
    x, y = case.value(case.shrunk()), case.value(case.shrunk())
    forms = [f"{x} + {y}", f"2.0 / {x} - {y}", f"arrays.map(arith.mulf, {x}, {y})", f"arrays.less({x}, {y})"]
    forms.append(f"arrays.maximum({x}, {y})")
    return case.choice([*forms, f"arrays.where({case.value(case.shrunk(), 'i1')}, {x}, {case.choice([y, 0.0])})"])


def contraction(case):
    *batch, inner = case.shape
    x, y = case.value(case.shape), case.value(case.spoiled([*batch[:-1], inner, case.size()]))
    letters = "abc"[: len(case.shape)]
    other = case.sample(letters, case.randint(1, len(letters)))
    z = case.value(case.spoiled(case.shape[letters.index(each)] for each in other))
    result = "".join(case.sample(letters, case.randint(0, len(letters))))
    einsum = f'arrays.einsum("{letters},{"".join(other)}{case.choice(["", "->" + result])}", {x}, {z})'
    return case.choice([f"{x} @ {y}", f"arrays.matmul({x}, {y})", einsum, einsum])


def reduction(case):
    name = case.choice(["sum", "mean", "max", "argmin"])
    axis = case.choice([None, case.axis(), case.axis() if "arg" in name else case.axes()])
    return f"arrays.{name}({case.value(case.shape)}, axis={axis}, keepdims={case.random() < 0.5})"


def reshape(case):
    sizes = [case.measure(size) for size in case.spoiled(case.sample(case.shape, len(case.shape)))]
    if len(sizes) > 1 and case.random() < 0.4:
        sizes[:2] = [f"{sizes[0]} * {sizes[1]}"]
    if sizes and case.random() < 0.5:
        sizes[case.randrange(len(sizes))] = "-1"
    if case.random() < 0.2:
        sizes = [str(case.randint(2, 5)), "-1"]
    return f"arrays.reshape({case.value(case.shape)}, [{', '.join(sizes)}])"


def moved(case):
    x, order = case.value(case.shape), case.sample(range(len(case.shape)), len(case.shape))
    sizes = f"[{', '.join(map(case.measure, case.shape))}]"
    return case.choice(
        [
            f"arrays.permute_dims({x}, {order[case.random() < 0.2 :]})",
            f"arrays.expand_dims({x}, {case.axes(1)})",
            f"arrays.squeeze({case.value([1, *case.shape])}, {case.choice([0, 0, case.axis()])})",
            f"arrays.broadcast_to({case.value(case.shrunk())}, {sizes})",
            f"arrays.take({x}, {case.choice([case.value([2, 'N'], 'i64'), [0, -1], 3])}, {case.axis()})",
            f"arrays.arange({case.measure(case.size())} + {case.measure(case.size())}, I64)",
        ]
    )


def joined(case):
    x, axis = case.value(case.shape), case.axis()
    longer = [case.size() if each == axis % len(case.shape) else size for each, size in enumerate(case.shape)]
    return case.choice(
        [
            f"arrays.concat([{x}, {case.value(case.spoiled(longer))}, {x}], {axis})",
            f"arrays.stack(({x}, {case.value(case.spoiled(case.shape))}), {case.axis(1)})",
            f"arrays.split({x}, {case.choice([2, [1], [1, -1]])}, {axis})[1]",
        ]
    )


def indexed(case):
    def entry(size):
        bounds = ["", "", "1", "-1", "2", *["n", "n - 1", "-n"] * (size in NAMES)]
        ends = f"{case.choice(bounds[:5])}:{case.choice(bounds)}{case.choice(['', '', '', ':2', ':-1'])}"
        return case.choice([ends, ends, ":", str(case.randint(-2, 2))])

    key = list(map(entry, [*case.shape, 1][: case.randint(1, len(case.shape) + (case.random() < 0.2))]))
    for extra in case.sample(["None", "..."], case.choice([0, 0, 1, 2])):
        key.insert(len(key) if extra == "..." else case.randint(0, len(key)), extra)
    return f"{case.value(case.shape)}[{', '.join(key)}]"


KINDS = [elementwise, contraction, reduction, reshape, moved, joined, indexed, indexed]
CASES = [Case(seed) for seed in range(COUNT)]


def run(case, call, **names):
    results = []
    exec(HEADER + case.source(), scope := {})
    scope.update(names, reveal_type=results.append)
    call(scope[case.name])
    return results[0]


def at_run_time(case):
    """The result's sizes, or the refusal."""
    with opbuild.module():
        given = [
            types.tensor([DYNAMIC if size in NAMES else size for size in shape], types.parse(element))
            for _, shape, element in case.parameters.values()
        ]
        try:
            return getattr(run(case, opbuild.function(*given)).type, "shape", [])
        except BuildError as error:
            return str(error)


def in_numpy(case):
    """The same where the names have their sizes, or None."""
    own = {"sizes": np.shape, "map": lambda _, x, y: x * y, "concat": np.concatenate, "permute_dims": np.transpose}
    own["arange"] = lambda stop, _: np.arange(stop)
    arrays = SimpleNamespace(**{name: own.get(name) or getattr(np, name, None) for name in opbuild.arrays.__all__})
    given = [
        (np.ones if element == "f32" else np.zeros)([NAMES.get(size, size) for size in shape], DTYPES[element])
        for _, shape, element in case.parameters.values()
    ]
    try:
        dims = SimpleNamespace(dim=np.size)
        return list(np.shape(run(case, lambda body: operator.call(body, *given), arrays=arrays, tensor=dims)))
    except (ValueError, IndexError):
        return None


DTYPES = {"f32": "float32", "i64": "int64", "i1": "bool"}


class Access(NamedTuple):
    """A statement on memrefs and vectors, with its mistake or else its correction."""

    name: str
    statement: str
    is_wrong: bool

    def source(self):
        statement = re.sub(r"<([^<|]*)\|([^>]*)>", r"\1" if self.is_wrong else r"\2", self.statement)
        vectors = "v: Vector[F32, Four], mask: Vector[I1, Four], wide: Vector[I1, Eight], at: Vector[I64, Four]"
        buffers = "m: MemRef[F32, N, Eight], ints: MemRef[I64, N, Eight], row: MemRef[F32, Eight]"
        return f"def {self.name}({vectors}, {buffers}, s: F32) -> None: {statement}\n"


STATEMENTS = [
    "vector.load(m, [0<|, 0>], Vector[F32, Four])",
    "vector.load(<ints|m>, [0, 0], Vector[F32, Four])",
    "vector.store(v, <ints|m>, [0, 0])",
    "vector.store(v, row, [0<, 0|>])",
    "vector.maskedload(m, [0, 0], <wide|mask>, v)",
    "vector.maskedload(m, [0, 0], mask, v, Vector[F32, <Eight|Four>])",
    "vector.maskedstore(m, [0, 0], <wide|mask>, v)",
    "vector.expandload(m, [0, 0], <wide|mask>, v)",
    "vector.compressstore(<ints|m>, [0, 0], mask, v)",
    "vector.gather(m, [0<|, 0>], at, mask, v)",
    "vector.gather(m, [0, 0], <arith.extui(wide, Vector[I64, Eight])|at>, mask, v)",
    "vector.scatter(m, [0, 0], at, <wide|mask>, v)",
    "vector.transfer_read(m, [0, 0], s, Vector[F32, Four], mask=<wide|mask>)",
    "vector.transfer_read(<ints|m>, [0, 0], s, Vector[F32, Four])",
    "vector.transfer_read(row, [0], s, Vector[F32, <Four, |>Four])",
    "vector.transfer_write(v, m, [0<|, 0>])",
    "vector.transfer_write(v, m, [0, 0], mask=<wide|mask>)",
    "m[0, 0] = <at[0]|v[0]>",
    "m[0, <1|>:] = row",
    "v * <mask|v>",
    "s + <at[0]|v>",
    "<at|v> / 2",
    "at * <0.5|5>",
    "mask & <(s == s)|mask>",
]
ACCESSES = [Access(f"access_{n}_{wrong}", each, wrong) for n, each in enumerate(STATEMENTS) for wrong in (True, False)]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("arrays"), HEADER, [*CASES, *ACCESSES])


def test_it_refuses_the_accesses_that_the_runtime_does(reports):
    for access in ACCESSES:
        errors = reports[access.name]["error"]
        assert [each.endswith("[opbuild-shape]") for each in errors] == [True] * access.is_wrong, (access, errors)
        if MAJOR == 19 and re.search("gather|scatter", access.statement):
            continue  # These two have other fields there.
        exec(HEADER + access.source(), scope := {})
        with opbuild.module(), pytest.raises(BuildError) if access.is_wrong else nullcontext():
            opbuild.function(scope[access.name])


@pytest.mark.parametrize("kind", [*KINDS[:-2], pytest.param(indexed, marks=slices_by_values)])
def test_the_plugin_agrees_with_the_runtime(kind, reports):
    outcomes = set()
    for case in (each for each in CASES if each.kind is kind):
        built, computed, errors, notes = at_run_time(case), in_numpy(case), *reports[case.name].values()
        outcomes.add(type(built))
        if errors:
            assert computed is None and len(errors) == 1, case.source()
            # A name beside a number is refused only once the IR runs.
            is_by_name = any(size in NAMES for _, shape, _ in list(case.parameters.values())[1:] for size in shape)
            is_same = isinstance(built, str) and typeless(errors[0]) == typeless(built)
            assert is_same or is_by_name or case.hides or case.kind is reshape, case.source()
        elif isinstance(built, str):
            assert case.hides, case.source()
        elif computed is not None:
            revealed, marked = (revealed_sizes(notes[0], **names) for names in (NAMES, {"M": 1009, "N": 99991}))
            for size, mark, static, actual in zip(revealed, marked, built, computed, strict=True):
                assert size == actual or (size is None and (case.hides or static == DYNAMIC)), case.source()
                assert size is None or size != mark or static == size, case.source()
    assert outcomes == {str, list}
