"""Makes each of upstream's types and attributes from awkward parameters. An abort ends the process, naming the call.

`python -m tests.dialect_types.trials ROUNDS [NAME...]` runs a longer search than the tests do.
"""

import importlib
import pkgutil
import random
import sys

import opbuild
import opbuild.dialects
from opbuild import DYNAMIC, BuildError, ir
from opbuild._codecs import registry
from opbuild._dialect_types import forms
from opbuild._host import bindings

NUMBERS = [
    0,
    0,
    1,
    1,
    1,
    2,
    2,
    3,
    4,
    8,
    16,
    16,
    32,
    64,
    -1,
    -7,
    255,
    2**31 - 1,
    2**31,
    2**32,
    2**63 - 1,
    2**70,
    DYNAMIC,
]
FLOATS = [0.0, 0.1, 0.5, 1.0, 2.0, -1.5, 1e300, 5e-324, float("inf"), float("nan")]
STRINGS = ["", "a", "AOp", "+sse", 'a"b\\', "x>, y", "\n\0", "é", "\udcff", "0"]
WORDS = [
    *("dense", "dense", "compressed", "compressed(nonunique)", "singleton", "singleton(soa)", "batch", "nope"),
    *("structured[2, 4]", "structured[0, 0]", "loose_compressed", "Block", "NonWritable", "MatrixStride=16", "4"),
    *("DW_TAG_member", "DW_ATE_signed", "DW_LANG_C", "DW_OP_deref", "DW_OP_LLVM_convert", "DW_CC_normal"),
]
TYPES = [
    *("i0", "i1", "i8", "i8", "i32", "i32", "ui8", "si64", "i128", "index", "f16", "f32", "f32", "f64", "bf16", "f80"),
    *("f8E5M2", "none", "vector<4xf32>", "vector<f32>", "vector<[4]xi8>", "vector<64x8xf32>", "tensor<?xf32>"),
    *("memref<4x4xf16, 3>", "memref<*xf32>", "complex<f32>", "tuple<>", "(i32) -> i32", "() -> ()", "!llvm.ptr"),
    *("!llvm.void", "!llvm.struct<()>", "!pdl.value", "!spirv.rtarray<f32>", "!emitc.size_t"),
]
ATTRIBUTES = [
    *("0", "1 : i32", "-1 : i8", "1.0 : f32", "0.0 : f32", "true", "unit", '""', '"a"', "@a", "@a::@b", "f32", "[]"),
    *("[1, 2]", '["a"]', "[{}]", "{}", "{a = 1}", "dense<1> : vector<2xi64>", "array<i32: 1>", "loc(unknown)"),
    *("#nvvm.target", '#llvm.di_file<"a" in "b">', "#llvm.di_null_type", "#llvm.tbaa_root"),
]
MAPS = [
    *(lambda: (), lambda i: (i,), lambda i, j: (j, i), lambda i, j: (i,), lambda i: (i, i), lambda i: (0,)),
    *(lambda i, j: (i + j, j), lambda i: (i // 2, i % 2), lambda i: (i % 2, i // 4), lambda i, *, n: (i * n,)),
    *(lambda i, j: (i // 2, j), lambda i, j: (i % 2, j), lambda i: (i // 2, i // 2), lambda i, *, n: (i // n, i % n)),
]


def definitions():
    for module in pkgutil.iter_modules(opbuild.dialects.__path__):
        importlib.import_module(f"opbuild.dialects.{module.name}")
    found = (each for _, known in sorted(registry.definitions.items()) for each in known)
    return [each for each in found if each.exists and each.view.__module__.startswith("opbuild.")]


class Trials:
    def __init__(self, seed, log=lambda line: None):
        self.random, self.log = random.Random(seed), log
        self.types = [*map(ir.Type.parse, TYPES)]
        self.attributes = [*map(ir.Attribute.parse, ATTRIBUTES)]
        self.made = {}

    def value(self, form, length):
        pick = self.random.choice
        match form:
            case forms.ListForm():
                return [self.value(form.item, length) for _ in range(pick([length, length, length, 0, 1]))]
            case forms.EnumForm():
                first, second = (pick([*form.members.values()]) for _ in range(2))
                return first | second if hasattr(first, "__or__") else first
            case forms.DefinedForm():
                return pick(self.made.get(form.name) or [None])
            case forms.TypeForm():
                return pick(pick([self.types, self.types, self.types, self.like("!")]))
            case forms.AttributeForm():
                return self.fitting(form, [*self.attributes, *self.like("#")])
        pools = {forms.FloatForm: FLOATS, forms.StringForm: STRINGS, forms.WordForm: WORDS, forms.AffineMapForm: MAPS}
        return self.fitting(form, pools.get(type(form), [True, False] if type(form) is forms.BoolForm else NUMBERS))

    def fitting(self, form, pool):
        for _ in range(30):
            try:
                form.check(value := self.random.choice(pool))
                break
            except BuildError:
                pass
        return value

    def like(self, sigil):
        """Some that were made in the dialect of the current definition."""
        own = [each for name, made in self.made.items() if name.startswith(sigil + self.dialect) for each in made[:4]]
        return own or (self.types if sigil == "!" else [])

    def attempt(self, definition):
        """The type or attribute, or None if it was refused."""
        self.dialect, length = definition.name[1:].partition(".")[0], self.random.choice([1, 2, 2, 2, 3])
        share = self.random.choice([0, 0.3, 0.8])
        arguments = {
            name: self.value(each.form, length)
            for name, each in definition.syntax.parameters.items()
            if each.required or self.random.random() < share
        }
        self.log(f"{definition.name} {arguments!r}")
        try:
            made = definition.make(**arguments)
        except BuildError:
            return None
        self.log(f"{definition.name} printing {arguments!r}")
        if len(str(made)) < 400:
            self.made.setdefault(definition.name, []).append(made)
        return made


def run(rounds, names=(), seed=0, log=lambda line: None):
    """What was made, each with its definition."""
    chosen = [each for each in definitions() if not names or each.name.startswith(tuple(names))]
    trials = Trials(seed, log)
    for round in range(rounds):
        for definition in chosen:
            # An enum alone holds no surprises after the first rounds.
            plain = all(type(each.form) is forms.EnumForm for each in definition.syntax.parameters.values())
            if (round < 2 or not plain) and (made := trials.attempt(definition)) is not None:
                yield definition, made


if __name__ == "__main__":
    with bindings.new_context():
        for _ in run(int(sys.argv[1]), sys.argv[2:], log=lambda line: print(line, flush=True)):
            pass
