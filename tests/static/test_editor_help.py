"""What an editor shows for a function, and that a view's fields fit their setters."""

import inspect
import re
import textwrap

import opbuild
from opbuild._ops.fields import ResultField
from opbuild.dialects import arith, linalg, tensor
from tests.static.test_every_field import builders, modules
from tests.support import mypy, only_22

CORE = ("affine", "arith", "bufferization", "linalg", "math", "memref", "scf", "tensor", "vector")
HEADER = f"""
from typing import Literal, NewType
import opbuild
from opbuild import F32, F64, I1, I32, Index, MemRef, Tensor, Vector
from opbuild.dialects import {", ".join(CORE)}
Batch = NewType("Batch", int)
"""


def functions():
    for prefix, module in modules().items():
        for name in module.__all__:
            if hasattr(module, f"_op_{name}"):
                yield f"{prefix}.{name}", getattr(module, name)


def examples():
    found = {name: inspect.getdoc(function).partition("\nExample:\n")[2] for name, function in functions()}
    return {name: textwrap.dedent(text.partition("\n\nhttps:")[0]) for name, text in found.items() if text}


def test_each_function_describes_its_parameters_and_its_result():
    lacking = []
    for name, function in functions():
        text, parameters = inspect.getdoc(function), inspect.signature(function).parameters
        assert parameters.keys() & {"attributes", "discardable_attributes"}, name
        # A body may also go by its ODS name.
        regions = {field.name for field in getattr(modules()[name.split(".")[0]], f"_op_{name.split('.')[1]}").regions}
        described = {each for line in re.findall(r"\n    (\w[\w, ]*): ", text) for each in line.split(", ")}
        lacking += [(name, each) for each in parameters.keys() - described - regions - {"loc", "ip"}]
        lacking += [(name, "Returns")] * ("\nReturns" not in text)
    assert lacking == []


def test_no_sentence_ends_in_two_full_stops():
    assert [name for name, function in functions() if re.search(r"\w\.\.(\s|$)", function.__doc__)] == []


def test_each_property_of_a_view_has_a_line():
    for _, builder, _ in builders():
        assert all(each.__doc__ for each in vars(builder._spec.view).values() if isinstance(each, property))


def test_the_wording():
    assert "rhs: signless-integer-like, or a number." in arith.addi.__doc__
    assert "result: signless-integer-like, with the type of lhs." in arith.addi.__doc__
    assert "groups: for each dimension of the source, " in tensor.expand_shape.__doc__
    assert "If the output is a memref, the op's view." in linalg.matmul.__doc__


@only_22
def test_the_examples_run_and_type_check(tmp_path):
    found = examples()
    assert len(found) >= 30
    for name, example in found.items():
        with opbuild.module() as module:
            exec(HEADER + example, {})
        assert module.operation.verify() and f"{name}(" in example
    nested = (
        f"def example_{number}() -> None:\n{textwrap.indent(text, '    ')}"
        for number, text in enumerate(found.values())
    )
    (tmp_path / "examples.py").write_text("\n".join([HEADER, *nested]))
    assert mypy("examples.py", cwd=tmp_path) == []


@only_22
def test_what_a_view_gives_its_setter_takes(tmp_path):
    """One field for each pair of annotations. A result's setter takes its type, and so is left out."""
    lines = {}
    for path, builder, _ in builders():
        spec, view = builder._spec, path.removesuffix("Builder")
        for field in (*spec.fields, *spec.mixed):
            if not isinstance(field, ResultField):
                read = getattr(spec.view, field.name).fget.__annotations__["return"]
                taken = getattr(builder, field.name).__annotations__[field.name]
                # Enums differ only in name.
                key = (read, taken) if getattr(field, "form", ("",))[0] != "enum" else ("None" in read, field.required)
                lines.setdefault(key, f"(op: {view}) -> None: {path}().{field.name}(op.{field.name})")
    header = f"from opbuild.dialects import {', '.join(modules())}"
    program = [header, *(f"def _{number}{line}" for number, line in enumerate(lines.values()))]
    (tmp_path / "fields.py").write_text("\n".join(program))
    assert len(lines) > 100
    assert [(program[each.line - 1], each.message) for each in mypy("fields.py", cwd=tmp_path)] == []
