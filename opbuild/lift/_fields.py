"""The code for each of an op's fields, whether a chain or a function then takes it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from opbuild._api.view import View
from opbuild._build.implied import has_implied_body
from opbuild._codecs.containers import DictionaryCodec
from opbuild._host.bindings import ir
from opbuild._ops import registry, rules
from opbuild._ops.fields import Field, MixedField, RegionField
from opbuild._ops.spec import Spec
from opbuild._shapes.sizes import DYNAMIC
from opbuild.lift import _classes
from opbuild.lift._arguments import Arguments, Reader
from opbuild.lift._code import Code, listed
from opbuild.lift._constants import Constants
from opbuild.lift._literals import Literals

NO_BLOCKS = "opbuild.Region()"


class Surroundings(Protocol):
    """What an op needs from the program around it."""

    def value(self, value: ir.Value) -> str: ...
    def block(self, block: ir.Block) -> str: ...
    def region(self, region: ir.Region, field: RegionField | None, implied: list[ir.Type] | None) -> Code: ...


@dataclass(frozen=True)
class Fields:
    view: View
    arguments: Arguments
    code: dict[str, Code]
    """By name, in the order in which a chain sets them. It has the results, whether or not they can be inferred."""
    location: Code | None

    @property
    def spec(self) -> Spec:
        return self.view._spec

    def without_results(self) -> dict[str, Code]:
        return {name: code for name, code in self.code.items() if self.spec.by_name[name] not in self.spec.results}


class Speller:
    def __init__(self, context: ir.Context, constants: Constants, literals: Literals, around: Surroundings) -> None:
        self._constants, self._literals, self._around = constants, literals, around
        self._reader = Reader(context, literals)

    def fields(self, operation: ir.Operation, properties: ir.Attribute | None) -> Fields | None:
        """All but the regions; None if no builder fits. `properties` are an op's that the Context doesn't know."""
        spec = registry.find(operation.name)
        if spec is None or not (properties is None or _declares(spec, properties)):
            return None
        if _classes.is_defined(spec) and not _classes.can_build(spec, operation):
            return None
        spec.check_version()
        view, self._literals.home = spec.view._of(operation, None), spec.view.__module__
        arguments = self._reader.arguments(view, {} if properties is None else _entries(properties))
        return Fields(view, arguments, dict(self._spell(view, arguments)), self._constants.location(operation.location))

    def _spell(self, view: View, arguments: Arguments) -> Iterator[tuple[str, Code]]:
        spec, attributes = view._spec, dict(arguments.attributes)
        for field in [field for field in attributes if field.key == "sym_name"]:
            yield field.name, attributes.pop(field).code
        yield from _each(view, spec.results, lambda result: self._constants.type(result.type))
        for operand in spec.operands:
            shorthand = next((each for each in spec.mixed if each.dynamic is operand), None)
            if shorthand and (mixed := self._mixed(view, shorthand, arguments)):
                del attributes[shorthand.static]
                yield shorthand.name, mixed
            else:
                yield from _each(view, [operand], self._around.value)
        for field, literal in attributes.items():
            yield field.name, literal.code
        yield from _each(view, spec.successors, self._around.block)

    def _has_one_location(self, operation: ir.Operation, spec: Spec) -> bool:
        """Whether leaving out an implied body would lose no location."""
        if rules.of(spec).implied_body is None:
            return False
        own = (None, self._constants.location(operation.location))
        inner = (each for region in operation.regions for block in region for each in block)
        return all(self._constants.location(each.location) in own for each in inner)

    def _mixed(self, view: View, shorthand: MixedField, arguments: Arguments) -> Code | None:
        literal, values = arguments.attributes.get(shorthand.static), view._members(shorthand.dynamic)
        static = literal and literal.value
        if not isinstance(static, list) or static.count(shorthand.marker) != len(values):
            return None
        return mixed(static, [self._around.value(each) for each in values], shorthand.marker)

    def add_regions(self, fields: Fields) -> None:
        """Write the op's bodies. This recurses, and stands apart so that each level takes few of Python's frames."""
        spec, operation, arguments = fields.spec, fields.view.operation, fields.arguments
        if self._has_one_location(operation, spec) and has_implied_body(operation):
            for name in arguments.with_body:
                del fields.code[name]
            return
        for field in spec.regions:
            regions = fields.view._members(field)
            if field.arity == "variadic":
                bodies = [
                    self._around.region(region, field, arguments.block_arguments(f"{field.name}[{index}]"))
                    for index, region in enumerate(regions)
                ]
                if bodies or field.required:
                    fields.code[field.name] = listed(bodies)
            elif regions and (field.required or len(regions[0].blocks) or rules.of(spec).implied_body):
                fields.code[field.name] = self._around.region(regions[0], field, arguments.block_arguments(field.name))
            elif field.required:
                fields.code[field.name] = NO_BLOCKS


def mixed(static: Sequence[int], values: Sequence[Code], marker: int = DYNAMIC) -> Code:
    """One list of integers and values, with a value in the place of each marker."""
    remaining = iter(values)
    return listed([next(remaining) if each == marker else str(each) for each in static])


def _each(view: View, fields: Sequence[Field], spell: Callable[[Any], Code]) -> Iterator[tuple[str, Code]]:
    for field in fields:
        members = view._members(field)
        if members or field.required:
            yield field.name, _nested(view._shaped(field, [spell(member) for member in members]))


def _nested(shaped: Any) -> Code:
    code: Code = listed([_nested(member) for member in shaped]) if isinstance(shaped, list) else shaped
    return code


def _entries(properties: ir.Attribute) -> dict[str, ir.Attribute]:
    entries = DictionaryCodec().read(properties)
    return entries if isinstance(entries, dict) else {}


def _declares(spec: Spec, properties: ir.Attribute) -> bool:
    """Whether a builder has a setter for each of an unregistered op's properties, or computes it."""
    known = {field.key for field in spec.attributes} | {field.sizes_attribute for field in spec.operands}
    known |= {"operandSegmentSizes", "resultSegmentSizes"}
    return isinstance(properties, ir.DictAttr) and _entries(properties).keys() <= known
