"""Every required field of every generated builder, left out and set twice, under mypy and at run time."""

import importlib
import json
import pkgutil
import re
import tomllib
from collections import defaultdict
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import NamedTuple, get_origin

import pytest

import opbuild
from opbuild import DuplicateFieldError, MissingFieldError, Unset, dialects
from opbuild._host import bindings
from opbuild.dialects import tensor
from tests.static.samples import Samples
from tests.support import MAJOR, ROOT, mypy, only_22


class Chain(NamedTuple):
    source: str
    op: str
    fault: type[Exception] | None = None
    field: str = ""


def modules():
    names = [each.name for each in pkgutil.iter_modules(dialects.__path__) if not each.name.startswith("_")]
    return {name: importlib.import_module(f"opbuild.dialects.{name}") for name in names}


def builders():
    for prefix, module in modules().items():
        for name in module.__all__:
            if name.endswith("OperationBuilder"):
                yield f"{prefix}.{name}", getattr(module, name), module


def states(builder):
    """The fields that the class's first type parameters stand for."""
    defaults = [parameter.__default__ for parameter in builder.__dict__.get("__parameters__", ())]
    return [default.__args__[0].__args__[0] for default in takewhile(lambda each: get_origin(each) is Unset, defaults)]


def chains(samples):
    for path, builder, module in builders():
        op, fields = builder._spec.name, [field for field in builder._spec.fields if field.required]
        try:
            calls = {field.name: f".{field.name}({samples.argument(field, module)})" for field in fields}
        except LookupError:
            if MAJOR < 22 and MAJOR in builder._spec.differs_on:  # An op of 22 may need a type that only 22 has.
                continue
            raise
        yield Chain(f"{path}(){''.join(calls.values())}.build()", op)
        for name, call in calls.items():
            others = "".join(other for other in calls.values() if other != call)
            yield Chain(f"{path}(){others}.build()", op, MissingFieldError, name)
            yield Chain(f"{path}(){call}{call}", op, DuplicateFieldError, name)


@pytest.fixture
def samples():
    with bindings.new_context() as context, opbuild.module():
        context.allow_unregistered_dialects = True
        yield Samples()


@only_22
def test_mypy_names_each_missing_and_repeated_field_and_accepts_all_else(samples, tmp_path):
    """All else is the complete chains and the generated modules themselves, which mypy reads as source."""
    program = list(chains(samples))
    header = [
        "from opbuild import FloatValue, IndexValue, IntegerValue, MemRefValue, TensorValue, VectorValue, ir",
        f"from opbuild.dialects import {', '.join(modules())}",
        *(f"{name}: {annotation}" for name, (annotation, _) in samples.names.items()),
    ]
    (tmp_path / "chains.py").write_text("\n".join([*header, *(chain.source for chain in program)]))
    complaints = mypy("chains.py", cwd=tmp_path)
    assert [each for each in complaints if each.file != "chains.py" or each.line <= len(header)] == []

    said = defaultdict(list)
    for complaint in complaints:
        said[complaint.line].append(
            re.sub(r'^Invalid self argument .*? function "(\w+)".*', r"\1 twice", complaint.message)
        )
    wrong = []
    for line, chain in enumerate(program, len(header) + 1):
        expected = {
            None: [],
            MissingFieldError: [f""""MissingField[Literal['{chain.field}']]" not callable"""],
            DuplicateFieldError: [f"{chain.field} twice"],
        }
        if said[line] != expected[chain.fault]:
            wrong.append((chain.source, said[line]))
    assert wrong == []


def test_run_time_names_each_missing_and_repeated_field(samples):
    program = [chain for chain in chains(samples) if chain.fault]
    names = modules() | {name: value for name, (_, value) in samples.names.items()}
    wrong = []
    for chain in program:
        text = "build() is missing {}" if chain.fault is MissingFieldError else "{} is already set"
        try:
            outcome = eval(chain.source, names)
        except opbuild.BuildError as error:
            outcome = error
        if type(outcome) is not chain.fault or str(outcome) != f"{chain.op}: {text.format(chain.field)}":
            wrong.append((chain.source, outcome))
    assert wrong == []
    assert len(program) > 10_000


def required_by_ods(op, waived):
    """Read from a schema's JSON, without the generator. An unnamed field is None."""
    traits, attributes = op.get("traits", ()), op.get("attributes", ())
    inferred = "infers" in traits or ("attribute_result" in traits and attributes)
    fields = [
        *(each for each in op.get("results", ()) if not inferred and each.get("arity") != "optional"),
        *(each for each in op.get("operands", ()) if each.get("arity") != "optional"),
        *op.get("regions", ()),
        *op.get("successors", ()),
        *(each for each in attributes if each.get("presence", "required") == "required"),
    ]
    return [squashed(each["name"]) or None for each in fields if squashed(each["name"]) not in map(squashed, waived)]


def squashed(name):
    return name.replace("_", "").lower()


def test_the_states_are_the_fields_that_ods_requires():
    """The one exception is a field that an override makes optional, such as the implied body of `linalg.matmul`."""
    folder = ROOT / "dialects"
    ods = {
        version: {
            op["name"]: op
            for path in folder.glob(f"schemas/{version}/*.json")
            for op in json.loads(path.read_bytes())["ops"]
        }
        for version in (19, 22)
    }
    entries = [
        entry
        for path in folder.glob("overrides/*.toml")
        for entry in tomllib.loads(path.read_text(encoding="utf-8")).get("ops", ())
        if "optional" in entry
    ]
    generated = {builder._spec.name: builder for _, builder, _ in builders()}
    assert ods[22].keys() <= generated.keys()
    for name, builder in generated.items():

        def any_matches(patterns, name=name):
            return any(fnmatchcase(name, pattern) for pattern in patterns)

        applying = [each for each in entries if any_matches(each["match"]) and not any_matches(each.get("except", ()))]
        expected = required_by_ods(
            ods[22].get(name) or ods[19][name], [n for each in applying for n in each["optional"]]
        )
        found = states(builder)
        assert found == [field.name for field in builder._spec.fields if field.required], name
        assert len(found) == len(expected), name
        assert [wanted and squashed(state) for state, wanted in zip(found, expected, strict=True)] == expected, name


def test_expand_shape_has_five_states():
    expected = ["result", "src", "output_shape", "reassociation", "static_output_shape"]
    assert states(tensor.ExpandShapeOperationBuilder) == expected


def test_each_setter_says_what_it_takes_and_whether_it_is_required():
    for _, builder, _ in builders():
        for field in builder._spec.fields:
            hover = getattr(builder, field.name).__doc__
            assert re.match(r"Required \w+: ." if field.required else r"(Optional|Defaulted|Inferred) \w+: .", hover)
            if hasattr(field, "constraint"):
                assert " ".join(field.constraint.summary.split())[:20] in " ".join(hover.split())
        for shorthand in builder._spec.mixed:
            assert ("required" if shorthand.dynamic.required else "optional") in getattr(
                builder, shorthand.name
            ).__doc__
