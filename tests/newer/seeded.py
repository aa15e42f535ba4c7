"""Modules of one op each, built from seeded arguments on whichever MLIR is running."""

import json
import sys
from random import Random

import opbuild
from opbuild import BuildError, ir
from opbuild._files import emitting
from opbuild._host import bindings
from opbuild._ops.fields import OperandField
from opbuild._renames import RENAMED
from opbuild.lift import to_python
from tests.static.test_truthful import SPECS
from tests.sweep.pool import Pool
from tests.sweep.recipes import Drawer
from tests.sweep.trials import Trial

_CHANGED = ("gpu.barrier", "nvvm.barrier", "omp.task", "omp.taskwait", "transform.structured.fuse", *RENAMED)


def built(count, seed=0):
    """Each op that builds, as its module, its view and the values given for its operands. Needs an active Context."""
    random, pool = Random(seed), Pool()
    specs = [spec for spec in SPECS if ir.Context.current.is_registered_operation(spec.name)]
    several = [spec for spec in specs if len(spec.fields) > 3 and not spec.successors]
    for spec in [*(spec for spec in specs if spec.name in _CHANGED), *random.sample(several, count)]:
        drawer = Drawer(spec, pool, random)
        for _ in range(12):
            recipe = {name: each for name, each in drawer.fresh().items() if name in spec.by_name}
            try:
                yield _build(spec, Trial(spec, recipe, drawer))
                break
            except BuildError:
                continue


def _build(spec, trial):
    made = []

    def body():
        given = {
            name: trial.realize(each) for name, each in trial.recipe.items() if spec.by_name[name] not in spec.regions
        }
        builder = spec.builder()
        for name, argument in given.items():
            builder = getattr(builder, name)(argument)
        for region in spec.regions:
            builder = getattr(builder, region.name)([] if region.arity == "variadic" else lambda *arguments: None)
        made.extend((builder.build(), {k: v for k, v in given.items() if isinstance(spec.by_name[k], OperandField)}))

    with opbuild.module() as module:
        body() if "symbol" in spec.traits else opbuild.function(name="f")(body)
    # Symbols are checked only now.
    emitting.serialize(module)
    return module, *made


def lift():
    """Print each module's text and program."""
    with bindings.new_context(), ir.Location.unknown():
        json.dump([(str(module), to_python(module)) for module, _, _ in built(150)], sys.stdout)


def rebuild():
    """Run those programs, and print how each compares with what this MLIR reads in the text."""
    outcomes = []
    for text, source in json.load(sys.stdin):
        names = {"__name__": "lifted"}
        exec(source, names)
        try:
            module = names["build"]()
            outcomes.append("same" if str(module) == str(ir.Module.parse(text, module.context)) else f"{text}{module}")
        except BuildError:
            outcomes.append("refused")
        except ir.MLIRError:
            outcomes.append("new syntax")
    json.dump(outcomes, sys.stdout)
