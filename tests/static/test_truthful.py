"""At run time, over all ops: a setter takes what its annotation admits, and a function offers all that its op needs."""

import collections.abc
import enum
import importlib
import pkgutil
import re
import sys
import types as builtin_types
import typing
from random import Random

import numpy as np
import pytest

import opbuild
import opbuild.dialects
from opbuild import BuildError, ir, types
from opbuild._codecs import python_value
from opbuild._format3 import typing as for_checkers
from opbuild._host import bindings
from opbuild._ops.spec import specs
from opbuild._static import attributes as aliases
from opbuild.dialects import smt, spirv, tensor
from tests.support import MAJOR, arguments, only_22
from tests.sweep.pool import Pool
from tests.sweep.recipes import Drawer
from tests.sweep.trials import Trial

for _module in pkgutil.iter_modules(opbuild.dialects.__path__):
    importlib.import_module(f"opbuild.dialects.{_module.name}")
SPECS = [
    spec
    for each in specs.values()
    for spec in each
    if spec.view.__module__.startswith("opbuild.dialects.") and MAJOR not in spec.differs_on
]


def attribute_setters():
    """One field for each pair of a form and an annotation."""
    found = {}
    for spec in SPECS:
        for field in spec.attributes:
            annotation = getattr(spec.builder, field.name).__annotations__[field.name].removesuffix(" | None")
            if MAJOR not in field.differs_on:
                found.setdefault((field.form, annotation), (spec, field, annotation))
    return list(found.values())


def names_in(module):
    return {"_ty": for_checkers, "_ir": ir, **vars(sys.modules[module])}


def admitted(annotation, form, depth=0):
    """A value of each type that an annotation names, but for `ir.Attribute`, of which a field takes only some."""
    if isinstance(annotation, typing.ForwardRef | str):
        text = getattr(annotation, "__forward_arg__", annotation)
        return admitted(eval(text, vars(aliases)), form, depth) if depth < 2 else []
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, builtin_types.UnionType):
        return [value for part in parts for value in admitted(part, form, depth)]
    if origin is typing.Literal:
        return list(parts)
    shape = next((option[1:] for option in form[2:] if option[0] == "shape"), None)
    if origin in (collections.abc.Sequence, aliases.ListOf):
        items = admitted(parts[0], form[1] if form[0] == "array" else form, depth + 1)
        return [kind([item] * (shape or [1])[0]) for item in items for kind in (list, tuple)]
    if annotation is for_checkers.Attributes:
        return admitted(collections.abc.Mapping[str, aliases.AnyAttribute], form, depth)
    if origin is collections.abc.Mapping:
        return [{"key": item} for item in admitted(parts[1], form, depth + 1)]
    if origin is collections.abc.Callable:
        return [(lambda i: (i >= 0,)) if form[0] == "integer_set" else (lambda i: (i,))]
    if annotation is aliases.ArrayLike:
        rank = str(form).count("array") or 1
        return [np.ones(shape or [1] * rank, bool if form[1:] == ("i1",) else np.int32)]
    if isinstance(annotation, type) and issubclass(annotation, enum.Enum):
        return list(annotation.__members__.values())
    if getattr(annotation, "__name__", "").startswith("_Nested"):
        return [np.ones(shape or (2, 2), int).tolist()]
    plain = {
        bool: [True],
        int: [1],
        float: [1.5, 1],
        # MLIR has no attribute for a lone complex number, so a constant needs a shaped type for one.
        complex: [[1j]],
        str: ["a"],
        bytes: [b"a"],
        ir.Type: [types.function([], [])],
        ir.AffineMap: [ir.AffineMap.get_identity(1)],
        ir.IntegerSet: [ir.IntegerSet.get_empty(1, 0)],
        ir.Attribute: [],
    }
    if annotation in plain:
        return plain[annotation]
    # What is left are static refinements of `ir.Type` and `ir.Attribute`.
    return [opbuild.F32] if "Type" in str(annotation) and form == ("type",) else []


def test_every_setter_takes_what_its_annotation_admits_and_what_its_view_gives():
    faults, tried = [], 0
    with opbuild.module():
        for spec, field, annotation in attribute_setters():
            setter = getattr(spec.builder(), field.name)
            for value in admitted(eval(annotation, names_in(spec.builder.__module__)), field.form):
                try:
                    setter(value)
                    made = field.codec.make(field.check(value))
                    is_constant = field.form[0] in ("typed", "elements", "int_elements")
                    read = python_value(made) if is_constant else field.codec.read(made)
                    for again in (made, read):
                        setter(again)
                        assert field.codec.make(field.check(again), made.type if is_constant else None) == made
                    tried += 1
                except opbuild.VersionError:
                    assert MAJOR == 19
                except (BuildError, AssertionError) as error:
                    faults.append(f"{field.subject} given {value!r}: {error}")
    assert not faults, "\n".join(faults)
    assert tried > 900


def test_a_symbol_has_a_parameter_for_its_name():
    symbols = [spec for spec in SPECS if "symbol" in spec.traits]
    assert len(symbols) > 20
    assert [spec.name for spec in symbols if "sym_name" not in {field.key for field in spec.attributes}] == []


def test_a_function_that_is_given_its_parameters_lacks_nothing():
    random, lacking = Random(0), []
    with bindings.new_context(), ir.Location.unknown():
        pool = Pool()
        for spec in random.sample(sorted(SPECS, key=lambda spec: spec.name), 400):
            drawer = Drawer(spec, pool, random)
            needed = [field for field in spec.fields if field.required]
            recipe = {field.name: drawer.argument(field) for field in needed}
            trial = Trial(spec, recipe, drawer)
            trial.by_chain = False
            detail = trial.result().detail
            if re.search(r": missing \w+(, \w+)*$", detail) or "requires attribute '" in detail:
                lacking.append(detail)
    assert lacking == []


def test_an_attribute_with_one_valid_value_is_supplied():
    with arguments("tensor<2x1xf32>", "tensor<4xf32>", "tensor<2x1xindex>", "i32") as (source, dest, indices, word):
        assert opbuild.view(tensor.scatter(source, dest, indices, [0]).owner).unique is True
        with pytest.raises(BuildError, match="requires 'unique'"):
            tensor.scatter(source, dest, indices, [0], unique=False)
        dot = spirv.SDotOperationBuilder().vector1(word).vector2(word).result(types.i32()).build()
        assert dot.format is spirv.PackedVectorFormat.PACKED_VECTOR_FORMAT4X8_BIT


@only_22
@pytest.mark.parametrize("number", [2**63 - 1, -(2**63), 2**63, -(2**70)])
def test_an_integer_of_any_width_takes_back_what_it_gives(number):
    with opbuild.module():
        op = smt.IntConstantOperationBuilder().value(number).build()
        assert op.value == op.to_builder().value(op.value).build().value == number
        assert (str(op.operation.attributes["value"].type) == "i64") == (-(2**63) <= number < 2**63)
