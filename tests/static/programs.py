"""Small programs, each written once with the lines of a mistake (`-`) and those of its correction (`+`)."""

import textwrap
import traceback
from pathlib import Path
from typing import NamedTuple

import pytest

import opbuild
from tests.support import built

HEADER = """\
import opbuild
from opbuild import DYNAMIC, FloatValue, IndexValue, IntegerValue, MemRefValue, Set, TensorValue, Unset, VectorValue
from opbuild import ir, types
from opbuild.dialects import arith, cf, func, index, linalg, math, memref, scf, tensor, vector


def body(
    t: TensorValue, m: MemRefValue, v: VectorValue, i: IndexValue, n: IntegerValue, c: IntegerValue, f: FloatValue,
    plain: ir.Value,
) -> None:
    f32, flag = types.f32(), bool(str(t))
"""
ARGUMENTS = ("tensor<?x8xf32>", "memref<4x8xf32>", "vector<4xf32>", "index", "i32", "i1", "f32", "index")


class Program(NamedTuple):
    name: str
    text: str
    """The statements of `body`. The fault is on the last line that starts with `-`."""
    code: str | None = None
    """mypy's error code for the fault. None if mypy can't see it."""
    says: str = ""
    """A pattern for the message of the exception."""
    raises: type[Exception] = opbuild.BuildError

    def lines(self, wrong):
        dropped = "+ " if wrong else "- "
        return [line for line in textwrap.dedent(self.text).strip().splitlines() if not line.startswith(dropped)]

    def source(self, wrong):
        lines = [line[2:] if line.startswith(("+ ", "- ")) else line for line in self.lines(wrong)]
        return HEADER + textwrap.indent("\n".join(lines), "    ") + "\n"

    def file(self, wrong):
        return f"{self.name}_{'wrong' if wrong else 'right'}.py"

    @property
    def is_mistake(self):
        return self.lines(wrong=True) != self.lines(wrong=False)

    @property
    def faulty_line(self):
        marked = [number for number, line in enumerate(self.lines(wrong=True), 1) if line.startswith("- ")]
        return HEADER.count("\n") + marked[-1]

    def run(self, wrong):
        names = {}
        exec(compile(self.source(wrong), self.file(wrong), "exec"), names)
        return built(names["body"], *ARGUMENTS)

    def assert_raises_at_its_line(self):
        with pytest.raises(self.raises, match=self.says) as caught:
            self.run(wrong=True)
        frames = [frame for frame in traceback.extract_tb(caught.tb) if frame.filename == self.file(wrong=True)]
        assert frames[-1].lineno == self.faulty_line


def write(programs, folder):
    """Save each program, and its mistake if it has one. Returns the files' names."""
    files = {each.file(wrong): each.source(wrong) for each in programs for wrong in {False, each.is_mistake}}
    for name, source in files.items():
        (folder / name).write_text(source)
    return sorted(files)


def named(programs):
    return pytest.mark.parametrize("program", programs, ids=lambda program: program.name)


def documented(source):
    """By mistake, the errors that messages.txt records for it. The source is "mypy" or "plugin"."""
    entries = (each.splitlines() for each in Path(__file__).with_name("messages.txt").read_text().split("\n\n")[1:])
    prefix = f"  {source}: "
    return {name: [each.removeprefix(prefix) for each in lines if each.startswith(prefix)] for name, *lines in entries}


def said(complaints, programs):
    return {each.name: [one.message for one in complaints if one.file == each.file(wrong=True)] for each in programs}
