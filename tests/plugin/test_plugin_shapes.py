"""Over random shapes and arguments, the plugin's result type, or its refusal, is the runtime's."""

import random
from itertools import pairwise
from math import prod
from typing import NamedTuple

import pytest

from opbuild import DYNAMIC, BuildError, ir
from tests.plugin.support import reported, revealed_sizes, typeless
from tests.support import built

HEADER = """\
from typing import Any, Literal, NewType, reveal_type

from opbuild import F32, Index, MemRef, Tensor
from opbuild.dialects import arith, linalg, memref, tensor

N = NewType("N", int)
"""
COUNT = 360


class Written(NamedTuple):
    """A call: each argument's name as a parameter, its setter, and its text."""

    function: str
    builder: str
    arguments: list[tuple[str, str, object]]
    infers: bool = True


class Case:
    """One call, on parameters whose dynamic sizes are all named `N`. Some cases hide sizes from the checker."""

    def __init__(self, seed):
        self.random, self.name = random.Random(seed), f"case_{seed}"
        self.hides, self.parameters = seed % 5 == 0, {}
        self.shape = [self.random.choice((1, 2, 3, 4, 6, DYNAMIC)) for _ in range(self.random.randint(1, 3))]
        self.dialect = self.random.choice(("tensor", "tensor", "memref"))
        self.op = OPS[seed % len(OPS)]
        written = self.op(self)
        form = self.random.choice(("position", "keyword", "chain")[: 3 if written.builder else 2])
        if form == "chain":
            setters = [f".{setter}({text})" for _, setter, text in written.arguments if setter]
            setters += [".infer_result()"] * written.infers
            self.random.shuffle(setters)
            self.call = (
                f"{written.function.partition('.')[0]}.{written.builder}OperationBuilder(){''.join(setters)}.build()"
            )
            self.call += ".result"
        else:
            given = [f"{name}=" * (form == "keyword") + str(text) for name, _, text in written.arguments]
            self.call = f"{written.function}({', '.join(given)})"
            self.call += "[0]" * (written.function == "linalg.reduce")

    def value(self, shape, container="tensor"):
        name = f"v{len(self.parameters)}"
        sizes = ["N" if size == DYNAMIC else f"Literal[{size}]" for size in shape]
        sizes = ["Any" if self.hides and self.random.random() < 0.4 else size for size in sizes]
        annotation = f"{'Tensor' if container == 'tensor' else 'MemRef'}[{', '.join(['F32', *sizes])}]"
        text = "".join("?x" if size == DYNAMIC else f"{size}x" for size in shape)
        self.parameters[name] = annotation, f"{container}<{text}f32>"
        return name

    def spoiled(self, numbers, dynamic=False):
        """Now and then, with an entry changed, dropped or added."""
        numbers = list(numbers)
        if numbers and self.random.random() < 0.25:
            at = self.random.randrange(len(numbers))
            changes = [[], [1, numbers[at]], [self.random.randint(0, 7)], [self.random.randint(0, 7)]]
            numbers[at : at + 1] = self.random.choice(changes + [[DYNAMIC]] * dynamic)
        return numbers

    def mixed(self, numbers):
        return listed(self.spoiled(numbers, True))

    def groups(self):
        rank = len(self.shape)
        cuts = sorted(self.random.sample(range(1, rank), self.random.randrange(rank)))
        groups = [list(range(*ends)) for ends in pairwise([0, *cuts, rank])]
        parts = [[self.shape[each] for each in group] for group in groups]
        return [*groups[:-1], self.spoiled(groups[-1])], [DYNAMIC if DYNAMIC in part else prod(part) for part in parts]

    def slice(self):
        sizes = [self.random.choice((1, 1, 2, DYNAMIC)) for _ in self.shape]
        offsets, strides = ([self.random.choice(choices) for _ in sizes] for choices in ((0, 0, 1, DYNAMIC), (1, 1, 2)))
        lists = {"offsets": offsets, "sizes": sizes, "strides": strides}
        return sizes, [(name, f"mixed_{name}", self.mixed(numbers)) for name, numbers in lists.items()]

    def split(self):
        """Some of the dimensions, and the shape without them."""
        picked = sorted(self.random.sample(range(len(self.shape)), self.random.randint(1, len(self.shape))))
        return self.spoiled(picked), self.spoiled(size for each, size in enumerate(self.shape) if each not in picked)

    def source(self):
        parameters = "".join(f", {name}: {annotation}" for name, (annotation, _) in self.parameters.items())
        return f"def {self.name}(i: Index{parameters}) -> None: reveal_type({self.call})\n"


def listed(numbers):
    return f"[{', '.join('i' if each == DYNAMIC else str(each) for each in numbers)}]"


def field(name, text):
    return name, name, text


def collapse(case):
    source, groups = field("src", case.value(case.shape, case.dialect)), ("groups", "reassociation", case.groups()[0])
    return Written(f"{case.dialect}.collapse_shape", "CollapseShape", [source, groups])


def expand(case):
    groups, joined = case.groups()
    given = [("groups", "reassociation", groups), ("shape", "mixed_output_shape", case.mixed(case.shape))]
    return Written(
        f"{case.dialect}.expand_shape", "ExpandShape", [field("src", case.value(joined, case.dialect)), *given]
    )


def take_slice(case):
    names = ("tensor.extract_slice", "ExtractSlice") if case.dialect == "tensor" else ("memref.subview", "SubView")
    return Written(*names, [field("source", case.value(case.shape, case.dialect)), *case.slice()[1]])


def insert_slice(case):
    sizes, lists = case.slice()
    part = case.value([size for size in sizes if size != 1 or case.random.random() < 0.5])
    given = [field("source", part), field("dest", case.value(case.shape)), *lists]
    return Written("tensor.insert_slice", "InsertSlice", given, infers=False)


def pad(case):
    low, high = (case.mixed(case.random.choices((0, 0, 1, 2, -2, DYNAMIC), k=len(case.shape))) for _ in range(2))
    body = "padding_value", "region", "lambda *_: arith.constant(0.0, F32)"
    given = [field("source", case.value(case.shape)), ("low", "mixed_low", low), ("high", "mixed_high", high), body]
    return Written("tensor.pad", "Pad", given)


def concat(case):
    inputs = [case.value(case.spoiled(case.shape, True)) for _ in range(case.random.randint(1, 3))]
    axis = case.random.randint(0, len(case.shape) - (case.random.random() < 0.9))
    return Written("tensor.concat", "Concat", [field("inputs", f"[{', '.join(inputs)}]"), field("dim", axis)])


def extract(case):
    indices = field("indices", f"[{', '.join('i' for _ in case.spoiled(case.shape))}]")
    names = ("tensor.extract", "Extract") if case.dialect == "tensor" else ("memref.load", "Load")
    return Written(*names, [field(case.dialect, case.value(case.shape, case.dialect)), indices], infers=False)


def empty(case):
    # A chain takes the whole type, so only the function has anything to work out.
    sizes = case.mixed([*case.shape, *[-1] * (case.random.random() < 0.2)])
    return Written(
        "tensor.empty" if case.dialect == "tensor" else "memref.alloc",
        "",
        [field("sizes", sizes), field("element_type", "F32")],
    )


def matmul(case):
    m, n, k = (case.random.choice((2, 3, DYNAMIC)) for _ in range(3))
    a, b, c = (case.value(case.spoiled(shape, True)) for shape in ([m, k], [k, n], [m, n]))
    return Written("linalg.matmul", "Matmul", [field("inputs", f"[{a}, {b}]"), field("outputs", f"[{c}]")])


def transpose(case):
    order = case.random.sample(range(len(case.shape)), len(case.shape))
    input, init = case.value(case.shape), case.value(case.spoiled([case.shape[each] for each in order], True))
    given = [field("input", input), field("init", init), field("permutation", case.spoiled(order))]
    return Written("linalg.transpose", "Transpose", given)


def broadcast(case):
    added, kept = case.split()
    given = [field("input", case.value(kept)), field("init", case.value(case.shape)), field("dimensions", added)]
    return Written("linalg.broadcast", "Broadcast", given)


def reduce(case):
    reduced, kept = case.split()
    given = [field("inputs", f"[{case.value(case.shape)}]"), field("inits", f"[{case.value(kept)}]")]
    return Written(
        "linalg.reduce", "Reduce", [*given, field("dimensions", reduced), ("body", "combiner", "arith.addf")]
    )


OPS = [collapse, expand, take_slice, insert_slice, pad, concat, extract, empty, matmul, transpose, broadcast, reduce]
CASES = [Case(seed) for seed in range(COUNT)]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """For each case, mypy's errors and the type that it reveals."""
    return reported(tmp_path_factory.mktemp("shapes"), HEADER, CASES)


def at_run_time(case):
    """The result's sizes, or the refusal."""
    names, results = {}, []
    exec(HEADER + case.source(), names)
    names["reveal_type"] = results.append
    try:
        module = built(names[case.name], "index", *(type for _, type in case.parameters.values()))
    except BuildError as error:
        return str(error)
    with module.context:
        return results[0].type.shape if isinstance(results[0].type, ir.ShapedType) else []


@pytest.mark.parametrize("op", dict.fromkeys(OPS), ids=lambda op: op.__name__)
def test_the_plugin_agrees_with_the_runtime(op, reports):
    outcomes = set()
    for case in (each for each in CASES if each.op is op):
        outcome, errors, notes = at_run_time(case), *reports[case.name].values()
        outcomes.add(type(outcome))
        if isinstance(outcome, str):
            assert case.hides or list(map(typeless, errors)) == [typeless(outcome)], case.source()
            continue
        assert errors == [], case.source()
        if "ReduceOperationBuilder" in case.call:
            continue  # The view of an op with a list of results has no type parameters.
        for static, actual in zip(revealed_sizes(notes[0], N=1000), outcome, strict=True):
            static = DYNAMIC if static is not None and static > 900 else static
            assert static == actual or (static is None and (case.hides or actual == DYNAMIC)), case.source()
    assert outcomes == {str, list}
