"""Regions as functions, blocks as `with` statements, and the variables that hold values."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from typing import Literal, NamedTuple, TypeAlias

from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops import registry
from opbuild._ops.fields import RegionField
from opbuild._queries.symbols import signature_of
from opbuild.lift import _chains, _classes, _functions, _names, _unregistered
from opbuild.lift._chains import Expression
from opbuild.lift._code import Chain, Code, Group, Lambda, Statement, call, listed, string, unpacking
from opbuild.lift._constants import Constants
from opbuild.lift._fields import NO_BLOCKS, Speller
from opbuild.lift._imports import Imports
from opbuild.lift._inlining import MAX_LAMBDA_PARAMETERS, Body, Step
from opbuild.lift._literals import Literals

Style: TypeAlias = Literal["chains", "functions"]

# Python allows 100 levels of indentation, and each function may add two. Lines grow unreadable well before that.
_MAX_FUNCTION_NESTING = 12
_KINDS = (
    (ir.RankedTensorType | ir.UnrankedTensorType, "TensorValue"),
    (ir.MemRefType | ir.UnrankedMemRefType, "MemRefValue"),
    (ir.VectorType, "VectorValue"),
    (ir.IndexType, "IndexValue"),
    (ir.IntegerType, "IntegerValue"),
    (ir.FloatType, "FloatValue"),
)


@dataclass
class _Frame:
    """A region that is being written."""

    region: ir.Region
    statements: list[Statement]
    """Where the next op's code goes."""
    captures: dict[str, ir.Value] | None = None
    """The outer variables that its function takes as parameters, if it is nested too deep to be a closure."""
    callees: dict[ir.Attribute, str] = field(default_factory=dict)
    """The Python function to call for each symbol that `@opbuild.function` has defined."""


class _Body(NamedTuple):
    """A region's code, before it is made a lambda or a `def`."""

    parameters: Mapping[str, ir.Value]
    statements: list[Statement]
    returned: list[Code]


class Bodies:
    def __init__(
        self, module: ir.Module, style: Style, names: _names.Names, imports: Imports, constants: Constants
    ) -> None:
        self._module, self._is_short = module, style == "functions"
        self.names, self._imports, self.constants = names, imports, constants
        self._speller = Speller(module.context, constants, Literals(constants, imports, self._is_short), self)
        self._properties = _unregistered.properties(module)
        self._frames: list[_Frame] = []
        # Each variable, with the depth of the frame that it belongs to.
        self._values: dict[ir.Value, tuple[str, int]] = {}
        self._blocks: dict[ir.Block, str] = {}
        self._stand_ins: dict[ir.Value, str] = {}

    def top_level(self) -> list[Statement]:
        self._frames.append(_Frame(self._module.operation.regions[0], []))
        for operation in self._module.body:
            self._operation(operation.operation)
        return self._frames.pop().statements

    def value(self, value: ir.Value) -> str:
        name, depth = self._values.get(value) or self._stand_in(value)
        for frame in self._frames[depth + 1 :]:
            if frame.captures is not None:
                frame.captures[name] = value
        return name

    def block(self, block: ir.Block) -> str:
        return self._blocks[block]

    def region(self, region: ir.Region, field: RegionField | None, implied: list[ir.Type] | None) -> Code:
        """A region setter's argument. `implied` holds the argument types that a plain function would get."""
        blocks = list(region)
        if not blocks:
            return NO_BLOCKS
        types = [argument.type for argument in blocks[0].arguments]
        function = self._function(region, blocks, field)
        if types == implied and (function or not types):
            return function or "lambda: None"
        return call("opbuild.Region", self.constants.types(types), *([function] if function else []))

    def _function(self, region: ir.Region, blocks: list[ir.Block], field: RegionField | None) -> Code | None:
        """Define the function that fills a region, and return what refers to it; None if it would do nothing."""
        owner, arguments = region.owner.operation, list(blocks[0].arguments)
        operations, yielded = self._split(region, field)
        is_plain = len(blocks) == 1 and not self._argument_locations(arguments, owner)
        if is_plain and not operations and not yielded:
            return None
        if is_plain and not operations and len(arguments) <= MAX_LAMBDA_PARAMETERS:
            parameters, _, returned = self._body(_Frame(region, []), operations, yielded)
            return Lambda([*parameters], returned[0] if len(returned) == 1 else listed(returned))
        is_hoisted = len(self._frames) % _MAX_FUNCTION_NESTING == 0
        claim = self.names.unique if is_hoisted else self.names.local
        name = claim(_names.body_hint(owner, field.name if field else "body"))
        frame = _Frame(region, [], {} if is_hoisted else None)
        body = self._body(frame, operations, yielded)
        definition = self._definition(
            name, body._replace(parameters={**(frame.captures or {}), **body.parameters}), yielded
        )
        if is_hoisted:
            self._frames[0].statements.append(definition)
        else:
            self._frames[-1].statements.append(
                Body(definition.code, definition.body, name=name, parameters=[*body.parameters])
            )
        return call("partial", name, *frame.captures) if frame.captures else name

    def _decorated(self, function: ir.Operation) -> None:
        region = function.regions[0]
        name = self.names.local(_names.body_hint(function, "body"))
        operations, yielded = self._split(region, registry.require(function.name).regions[0])
        definition = self._definition(name, self._body(_Frame(region, []), operations, yielded), yielded)
        definition.decorator = _functions.decorator(function, name, self.constants)
        frame = self._frames[-1]
        frame.statements.append(definition)
        # To a type checker, a call gives what the Python function returns.
        if len(yielded) == len(signature_of(function).results) and _is_symbol_table(frame.region):
            frame.callees[ir.FlatSymbolRefAttr.get(ir.StringAttr(function.attributes["sym_name"]).value)] = name

    def _definition(self, name: str, body: _Body, yielded: list[ir.Value]) -> Statement:
        parameters, statements, returned = body
        if len(returned) == 1:
            annotation, result = _kind(yielded[0]) if self._is_short else "ir.Value", returned[0]
        elif self._is_short:
            annotation, result = "tuple[ir.Value, ...]", Group("(", returned, ")")
        else:
            annotation, result = "list[ir.Value]", listed(returned)
        if returned:
            statements.append(Step(("return ", result), is_outcome=True, nesting=0))
        signature = [f"{each}: {_kind(value)}" for each, value in parameters.items()]
        head = Group(f"def {name}(", signature, f") -> {annotation if returned else 'None'}:")
        return Statement(head, statements or [Statement("pass")])

    def _split(self, region: ir.Region, field: RegionField | None) -> tuple[list[ir.Operation], list[ir.Value]]:
        """The entry block's ops, without a terminator that the body's return stands for, and what that yields."""
        operations = [each.operation for each in region.blocks[0]]
        if field and operations and len(region.blocks) == 1 and self._is_implied(operations, field, region.owner):
            return operations[:-1], list(operations[-1].operands)
        return operations, []

    def _body(self, frame: _Frame, operations: list[ir.Operation], yielded: list[ir.Value]) -> _Body:
        owner, blocks = frame.region.owner.operation, list(frame.region)
        arguments, statements = list(blocks[0].arguments), frame.statements
        if frame.captures is None and not _is_symbol_table(frame.region):
            frame.callees = self._frames[-1].callees
        self._frames.append(frame)
        with self.names.scope():
            hints = _names.argument_hints(owner, arguments)
            parameters = {self._define(value, *each): value for value, each in zip(arguments, hints, strict=True)}
            for position, location in self._argument_locations(arguments, owner).items():
                setter = f"ir.BlockArgument({[*parameters][position]}).set_location"
                statements.append(Statement(call(setter, location)))
            for operation in self._in_order(blocks, operations):
                self._operation(operation)
            returned: list[Code] = [self.value(value) for value in yielded]
        self._frames.pop()
        return _Body(parameters, statements, returned)

    def _argument_locations(self, arguments: Sequence[ir.Value], owner: ir.Operation | None) -> dict[int, Code]:
        """By position, the locations that are kept and that the arguments wouldn't get anyway, from their op."""
        default = None if owner is None else self.constants.location(owner.location)
        found = ((position, bindings.argument_location(argument)) for position, argument in enumerate(arguments))
        kept = ((position, self.constants.location(location)) for position, location in found if location is not None)
        return {position: code for position, code in kept if code is not None and code is not default}

    def _is_implied(self, operations: list[ir.Operation], field: RegionField, owner: ir.OpView) -> bool:
        """Whether a block's last op is the terminator that opbuild makes from what a body returns."""
        last, is_known = operations[-1], operations[-1].context.is_registered_operation
        if last.name != field.terminator or len(last.attributes) or len(last.results) or len(last.successors):
            return False
        # A body that returns nothing is taken to have ended its block if its last op is one that MLIR doesn't know.
        if not all(is_known(each.name) for each in operations[-1 if len(last.operands) else -2 :]):
            return False
        if self.constants.location(last.location) not in (None, self.constants.location(owner.location)):
            return False
        return all(
            len(region.blocks) == 1 and not len(region.blocks[0].operations) and not len(region.blocks[0].arguments)
            for region in last.regions
        )

    def _in_order(self, blocks: list[ir.Block], entry_operations: list[ir.Operation]) -> Iterator[ir.Operation]:
        """A region's ops, each when the frame is ready for its statements."""
        frame = self._frames[-1]
        body = frame.statements
        for index, block in enumerate(blocks[1:], 1):
            self._blocks[block] = name = self.names.local(f"block{index}")
            types = [self.constants.types([each.type for each in block.arguments])] if len(block.arguments) else []
            body.append(Statement((f"{name} = ", call("opbuild.add_block", *types))))
        yield from entry_operations
        for block in _in_dominance_order(blocks):
            frame.statements = []
            self._assign(list(block.arguments), "arg", Expression("", f"{self._blocks[block]}.arguments", "sequence"))
            for position, location in self._argument_locations(list(block.arguments), None).items():
                setter = f"{self._blocks[block]}.arguments[{position}].set_location"
                frame.statements.append(Statement(call(setter, location)))
            yield from (each.operation for each in block)
            if frame.statements:
                body.append(Statement(f"with ir.InsertionPoint({self._blocks[block]}):", frame.statements))
        frame.statements = body

    def _operation(self, operation: ir.Operation) -> None:
        if self._is_short and len(self._frames) % _MAX_FUNCTION_NESTING and _functions.can_decorate(operation):
            self._decorated(operation)
        else:
            self._state(operation, self._express(operation))

    def _express(self, operation: ir.Operation) -> Expression:
        # Some functions look at where their operands come from, which a stand-in would hide.
        is_short = self._is_short and all(
            each in self._values and each not in self._stand_ins for each in operation.operands
        )
        if is_short and (direct := self._direct_call(operation)):
            return direct
        properties = self._properties.get(operation)
        if (fields := self._speller.fields(operation, properties)) is None:
            return _chains.untyped(operation, properties, self.constants, self)
        self._speller.add_regions(fields)
        if refusal := fields.arguments.refusal:
            remark = f"MLIR accepts this op, but opbuild will refuse it. {string(refusal)[1:-1]}"
            self._frames[-1].statements.append(Statement(f"# {remark}"))
        if _classes.is_defined(fields.spec):
            return _chains.constructed(fields, self._imports)
        called = _functions.called(fields, self._imports, self.constants) if is_short else None
        return called or _chains.typed(fields, self._imports)

    def _direct_call(self, operation: ir.Operation) -> Expression | None:
        """A `func.call` as a call of the decorated Python function."""
        if operation.name != "func.call" or len(operation.attributes) != 1:
            return None
        name = self._frames[-1].callees.get(operation.attributes["callee"])
        if name is None or self.constants.location(operation.location):
            return None
        code = call(name, *map(self.value, operation.operands))
        return Expression(code, code, "value" if len(operation.results) == 1 else "sequence")

    def _state(self, operation: ir.Operation, expression: Expression) -> None:
        """Add the statement that builds an op, and that names the results which are used."""
        results, statements = list(operation.results), self._frames[-1].statements
        if not any(map(_is_used, results)):
            statements.append(Step(("", expression.alone), is_outcome=not results))
        else:
            self._assign(results, _names.result_hint(operation), expression)

    def _assign(self, values: Sequence[ir.Value], hint: str, expression: Expression) -> None:
        statements, (_, source, gives, places) = self._frames[-1].statements, expression
        targets = [self._define(value, hint) if _is_used(value) else "_" for value in values]
        if gives != "sequence":
            is_temporary = gives == "value" and len(list(islice(values[0].uses, 2))) == 1
            statements.append(Step((f"{targets[0]} = ", source), name=targets[0] if is_temporary else ""))
        elif set(targets) - {"_"}:
            remaining = iter(targets)
            names = ["_" if place == "absent" else next(remaining) for place in places] or targets
            statements.append(Step((unpacking(names), source)))
        optional = [place == "optional" for place in places if place != "absent"] or [gives == "optional value"]
        statements += [Statement(f"assert {each} is not None") for each in compress(targets, optional) if each != "_"]
        for value, target in zip(values, targets, strict=True):
            if stand_in := self._stand_ins.pop(value, None):
                statements.append(Statement(f"{stand_in}.replace_all_uses_with({target})"))
                statements.append(Statement(f"{stand_in}_op.operation.erase()"))

    def _define(self, value: ir.Value, *hints: str) -> str:
        name = self.names.local(*hints)
        self._values[value] = name, len(self._frames) - 1
        return name

    def _stand_in(self, value: ir.Value) -> tuple[str, int]:
        """A temporary value for one that is used before its definition, as graph regions and dead blocks allow."""
        owner = value.owner
        home = owner if isinstance(owner, ir.Block) else bindings.block_of(owner.operation)
        depth = next(depth for depth, frame in enumerate(self._frames) if home and frame.region == home.region)
        name = self.names.unique("later")
        self.names.unique(f"{name}_op")
        spec = registry.require("builtin.unrealized_conversion_cast")
        links: list[Code] = [f"{self._imports.module(spec.builder.__module__)}.{spec.builder.__name__}()"]
        links += [call(".outputs", self.constants.types([value.type])), ".inputs([])", ".build()"]
        self._frames[depth].statements += [
            Statement("# Stands in for a value that is defined further down."),
            Statement((f"{name}_op = ", Chain(links))),
            Statement(f"[{name}] = {name}_op.outputs"),
        ]
        self._stand_ins[value], self._values[value] = name, (name, depth)
        return name, depth


def _kind(value: ir.Value) -> str:
    return next((name for classes, name in _KINDS if isinstance(value.type, classes)), "ir.Value")


def _is_symbol_table(region: ir.Region) -> bool:
    spec = registry.find(region.owner.operation.name)
    return spec is not None and "symbol_table" in spec.traits


def _is_used(value: ir.Value) -> bool:
    return next(iter(value.uses), None) is not None


def _in_dominance_order(blocks: list[ir.Block]) -> Iterator[ir.Block]:
    """All but the entry block, as close to their own order as lets each follow a predecessor. Dead ones come last."""
    positions = {block: position for position, block in enumerate(blocks)}
    pending, reached = [0], {0}
    while pending:
        block = blocks[position := heapq.heappop(pending)]
        if position:
            yield block
        count = len(block.operations)
        for successor in block.operations[count - 1].operation.successors if count else ():
            if positions[successor] not in reached:
                reached.add(positions[successor])
                heapq.heappush(pending, positions[successor])
    yield from (block for position, block in enumerate(blocks) if position not in reached)
