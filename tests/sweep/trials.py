"""Tries recipes on one op, and checks all that opbuild promises about each outcome."""

import inspect
import os
import re
import sys
from collections import deque
from contextlib import suppress
from functools import cache
from itertools import count, zip_longest
from random import Random
from typing import NamedTuple

import opbuild
from opbuild import BuildError, VerificationError, _errors, ir
from opbuild._files import emitting, readback, sameness
from opbuild._host import bindings
from opbuild._ops.fields import ResultField
from opbuild.dialects import builtin
from tests.sweep.recipes import Block, Body, Drawer, Value

# How far a recipe got.
REFUSED, MALFORMED, REJECTED, BUILT = range(4)
STEP, RECIPE_END = "\0", "\1"
_GENERATED_CHECK = re.compile(r"#\d+ must be|failed to satisfy constraint|requires attribute|failed to verify")


class Result(NamedTuple):
    """`recipe` describes the trial, if its outcome is one to report."""

    outcome: str
    reached: int
    detail: str
    recipe: str = ""


class FromBody(Exception):
    """What a body raises, and so the one exception but BuildError that may come out."""


class Fault(Exception):
    """opbuild broke a promise."""


class Misprint(Fault):
    """The emitted text is not the IR that was built."""


def sweep_op(spec, pool, examples, options, say, past):
    """Calls `say` with each trial's `Result`. Run it in a fork, and again whenever a trial kills that.

    `past` are the results so far: those trials are drawn again, but not run.
    """
    random = Random()
    drawer, leads = Drawer(spec, pool, random), Leads()
    # The verifiers that ODS generates are much alike, and soon known.
    share = 0.25 if spec.traits.isdisjoint(("custom_verifier", "custom_inference")) else 1
    for number in range(options.count):
        if options.patience and leads.stale >= share * options.patience:
            return
        random.seed(f"{options.seed} {spec.name} {number}")
        if examples and drawer.chance(0.4):
            recipe = drawer.varied(drawer.pick(examples))
        else:
            recipe = drawer.varied(*leads.pick(drawer)) if leads.latest and drawer.chance(0.75) else drawer.fresh()
        if spoiled := drawer.chance(0.25):
            recipe = drawer.spoiled(recipe)
        if number < len(past):
            result = past[number]
        else:
            say(result := Trial(spec, recipe, drawer).result())
        leads.stale += 1
        if not spoiled and result.outcome not in ("fault", "misprinted"):
            leads.note(recipe, result)


class Leads:
    """The recipes worth varying: the latest of those that got far, and one for each complaint that MLIR has made."""

    def __init__(self):
        self.latest, self.furthest = deque(maxlen=8), REFUSED
        self.by_complaint = {}
        self.stale = 0
        """The number of trials since the last new complaint."""

    def note(self, recipe, result):
        if result.reached > self.furthest:
            self.latest.clear()
            self.furthest = result.reached
        if result.reached >= min(self.furthest, REJECTED):
            self.latest.append((recipe, result.detail))
        if result.reached >= REJECTED:
            gist = re.match(r"[^:]*:?[A-Za-z_ ]*", result.detail)[0]
            if gist not in self.by_complaint:
                self.stale = 0
            self.by_complaint[gist] = recipe, result.detail

    def pick(self, drawer):
        diverse = self.by_complaint and drawer.chance(0.5)
        return drawer.pick(list(self.by_complaint.values()) if diverse else self.latest)


class Trial:
    def __init__(self, spec, recipe, drawer):
        self.spec, self.recipe, self.drawer = spec, recipe, drawer
        self.by_chain = "discardable_attribute" in recipe or drawer.chance(0.6)
        self.in_function = drawer.chance(0.2 if "symbol" in spec.traits else 0.9)
        self.values, self.view, self.outcome = [], None, None

    def describe(self):
        given = ", ".join(f"{name}={_show(argument)}" for name, argument in self.recipe.items())
        return f"{'chain' if self.by_chain else 'function'} in a {'func' if self.in_function else 'module'}: {given}"

    def result(self):
        os.write(2, f"{STEP}{self.describe()}{RECIPE_END}".encode(errors="replace"))
        _announce("building")
        try:
            reached, complaint = self.run()
        except Misprint as error:
            return Result("misprinted", BUILT, str(error), self.describe())
        except Exception as error:
            frame = inspect.trace(0)[-1]
            where = "" if isinstance(error, Fault) else f" ({frame.filename}:{frame.lineno})"
            return Result("fault", REFUSED, f"{type(error).__name__}: {str(error)[:600]}{where}", self.describe())
        return Result(("refused", "rejected", "rejected", "built")[reached], reached, complaint)

    def run(self):
        """How far the recipe got, and the complaint that stopped it."""
        with opbuild.module() as module:
            try:
                if self.in_function:
                    opbuild.function(name="f")(lambda: self.attempt(module))
                else:
                    self.attempt(module)
                if self.outcome[0] == BUILT:
                    check_reads_back(module)
            except BuildError as error:
                if self.outcome is None:
                    raise
                if self.outcome[0] == BUILT:
                    return BUILT, str(error)
        return self.outcome

    def attempt(self, module):
        recipe = dict(self.recipe)
        for shorthand in () if self.by_chain else self.spec.mixed:
            if shorthand.name not in recipe and self.drawer.chance(0.8):
                self.drawer.change(recipe, shorthand)
            recipe.pop(shorthand.dynamic.name, None)
        arguments = {name: self.realize(argument) for name, argument in recipe.items()}
        before = self.state(module)
        try:
            made = self.chain(arguments) if self.by_chain else self.call(arguments)
        except (BuildError, FromBody) as error:
            if self.state(module) != before:
                raise Fault(f"the IR changed, though the build failed: {error}") from None
            if isinstance(error, BuildError) and not re.search(r"\w\.\w+: |^\w+: |MLIR", str(error)):
                raise Fault(f"the error names no op: {error}") from None
            deep = isinstance(error, VerificationError) and not _GENERATED_CHECK.search(str(error))
            self.outcome = (
                REJECTED if deep else MALFORMED if isinstance(error, VerificationError) else REFUSED,
                str(error),
            )
            return
        self.outcome = BUILT, ""
        if isinstance(made, opbuild.View):
            for name in made._spec.by_name:
                with suppress(BuildError):
                    getattr(made, name)
            _announce("printing")
            with suppress(BuildError):
                str(made)
            if not self.spec.successors and self.drawer.chance(0.5):
                self.untyped_twin(made.operation)

    def untyped_twin(self, operation):
        """Build the op again with no schema, and with one of its parts missing, repeated or of another kind."""
        drawer, attributes = self.drawer, bindings.attributes_of(operation)
        parts = {"operands": list(operation.operands), "results": operation.results.types}
        parts["regions"] = list(operation.regions)
        changed = drawer.pick([*parts, *attributes])
        if changed in parts:
            parts[changed] = drawer.pick(([], parts[changed][1:], parts[changed] * 2, parts[changed][::-1]))
        elif drawer.chance(0.5):
            del attributes[changed]
        else:
            attributes[changed] = drawer.pick(drawer.pool.attributes)
        _announce(f"building it untyped, with {changed} as {_show({**parts, **attributes}.get(changed))}")
        with suppress(BuildError):
            builder = opbuild.UntypedBuilder(operation.name)
            for name, members in parts.items():
                builder = getattr(builder, name)(members)
            for name, attribute in attributes.items():
                builder = builder.attribute(name, attribute)
            builder.build(ip=ir.InsertionPoint(operation))

    def state(self, module):
        uses = [len(list(value.uses)) for value in self.values]
        return _generic(module), uses, id(bindings.active_insertion_point()), bindings.active_location()

    def chain(self, arguments):
        builder = self.spec.builder()
        place = {key: arguments.pop(key) for key in ("loc", "ip") if key in arguments}
        if hasattr(builder, "infer_result") and self.drawer.chance(0.5):
            builder = builder.infer_result()
            arguments = {k: v for k, v in arguments.items() if not isinstance(self.spec.by_name.get(k), ResultField)}
        for name in self.drawer.random.sample(list(arguments), len(arguments)):
            given = arguments[name] if name == "discardable_attribute" else [arguments[name]]
            builder = getattr(builder, name)(*given)
        return builder.build(**place)

    def call(self, arguments):
        """A parameter that isn't named after a field gets one of the arguments that are left over."""
        function, parameters = _function(self.spec)
        named = {name if name in parameters else name.removeprefix("mixed_"): each for name, each in arguments.items()}
        spare = [argument for name, argument in named.items() if name not in parameters]
        positional, by_keyword = [], {}
        for name, parameter in parameters.items():
            required = parameter.default is parameter.empty and parameter.kind is not parameter.VAR_KEYWORD
            if name not in named and not required and (name in ("loc", "ip") or not spare or self.drawer.chance(0.7)):
                continue
            argument = named[name] if name in named else self.guess(parameter, spare)
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(argument)
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                by_keyword[name] = argument
        return function(*positional, **by_keyword)

    def guess(self, parameter, spare):
        annotation, drawer = str(parameter.annotation), self.drawer
        if re.search(r"\bType\b", annotation) and "Sequence" not in annotation and drawer.chance(0.7):
            return drawer.any_type()
        if re.search(r"Sequence\[[\w.]*(Size|int)", annotation) and drawer.chance(0.7):
            return drawer.integers()
        return spare.pop(0) if spare else None

    def realize(self, argument, depth=0):
        """An argument with its stand-ins replaced by values, blocks and functions."""
        if isinstance(argument, Value):
            return self.value(argument)
        if isinstance(argument, Block):
            return opbuild.add_block(argument.types) if self.in_function else ir.InsertionPoint.current.block
        if isinstance(argument, Body):
            return self.body(argument)
        if type(argument) is list and depth < 3:
            return [self.realize(member, depth + 1) for member in argument]
        return argument

    def value(self, stand_in):
        type = stand_in.type
        if stand_in.constant is not None and str(type) in ("index", "i32", "i64"):
            name, attributes = "arith.constant", {"value": ir.IntegerAttr.get(type, stand_in.constant)}
        else:
            name, attributes = "builtin.unrealized_conversion_cast", {}
        self.values.append(ir.Operation.create(name, [type], [], attributes).result)
        return self.values[-1]

    def body(self, stand_in):
        action, yields = stand_in.action, self.realize(stand_in.yields)

        def body(*arguments):
            # A use of outer values, which a failure has to take back. Printing it verifies the unfinished op.
            user = builtin.UnrealizedConversionCastOperationBuilder().inputs(yields).outputs([ir.NoneType.get()])
            if action in ("raises", "junk", "nothing"):
                str(user.build())
            if action == "raises":
                raise FromBody
            if action == "terminator":
                ir.Operation.create(stand_in.terminator, [], yields)
            if action == "blocks":
                opbuild.add_block(stand_in.types or [])
            if action == "junk":
                return self.drawer.pick(self.drawer.pool.junk)
            return {"arguments": arguments, "first": arguments[:1], "last": arguments[-1:], "yields": yields}.get(
                action
            )

        if action == "empty":
            return opbuild.Region(stand_in.types)
        function = (lambda a, b, c, d, e, f, g: None) if action == "arity" else body
        return function if stand_in.types is None else opbuild.Region(stand_in.types, function)


def check_reads_back(module):
    """What `emit` writes must parse to the same IR."""
    _announce("emitting")
    text = emitting.serialize(module)
    _announce("reading back")
    try:
        again = ir.Module.parse(text)
    except (ir.MLIRError, UnicodeDecodeError) as error:
        raise Misprint(f"the emitted text doesn't parse: {' '.join(str(error).split()[5:])}") from None
    built, read = _generic(module), _generic(again)
    if sameness.is_same(*(readback.without_resources(each.encode()) for each in (built, read))):
        return
    for line, other in zip_longest(built.splitlines(), read.splitlines(), fillvalue=""):
        if line != other:
            same = max(next(at for at in count() if line[at : at + 1] != other[at : at + 1]) - 40, 0)
            raise Misprint(f"the emitted text reads back as other IR: {line[same:][:200]} became {other[same:][:200]}")


def _announce(step):
    """If the process dies, what it wrote since the recipe says how."""
    os.write(2, f"{step}: ".encode(errors="replace"))


def _generic(module):
    return module.operation.get_asm(print_generic_op_form=True, assume_verified=True)


@cache
def _function(spec):
    """An op's function, and its parameters."""
    module = sys.modules[spec.builder.__module__]
    name = re.sub(r"\W", "_", spec.name.partition(".")[2])
    named = (getattr(module, each) for each in (name, f"{name}_", f"op_{name}") if each in module.__all__)
    function = next(filter(inspect.isfunction, named))
    return function, inspect.signature(function).parameters


def _show(argument, depth=0):
    if isinstance(argument, Value):
        return f"%{'' if argument.constant is None else argument.constant}:{argument.type}"
    if isinstance(argument, ir.Value):
        return f"%:{argument.type}"
    if isinstance(argument, list | tuple) and depth < 4:
        return f"[{', '.join(_show(member, depth + 1) for member in argument)}]"
    return str(argument) if isinstance(argument, ir.Type | ir.Attribute | ir.AffineMap) else _errors.describe(argument)
