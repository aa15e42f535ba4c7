"""What may be given for an op's regions and successors, and how a Python function becomes a block's body."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TypeAlias, cast

from opbuild._build.site import Site
from opbuild._errors import BuildError, Mismatch, MissingFieldError
from opbuild._host import bindings
from opbuild._host.bindings import ir
from opbuild._ops.fields import RegionField
from opbuild._ops.spec import Spec
from opbuild._ops.values import Copied, Region
from opbuild._static import hints

Bodies: TypeAlias = list[tuple[RegionField, object]]


class FunctionBody(Region):
    """The body of an `opbuild.function`, whose type is known only once the body has run."""

    __slots__ = ("amend", "subject")

    amend: Callable[[ir.Operation, object], None]
    """Called with the op, and with what the body returned, before the op is verified."""
    subject: str


def split(spec: Spec, nested: Sequence[object], site: Site) -> tuple[Bodies, list[ir.Block]]:
    """A body for each region, with its field, and the successors."""
    bodies: Bodies = []
    successors: list[ir.Block] = []
    for field, argument in zip(spec.nested, nested):  # noqa: B905  # they are equally long, and checking is slow
        if type(argument) is FunctionType and type(field) is RegionField and field.is_ordinary:
            bodies.append((field, argument))
            continue
        if argument is None and field.required:
            raise MissingFieldError(f"{spec.name}: missing {field.name}")
        try:
            members = [] if argument is None else field.members(field.check(argument))
            if not isinstance(field, RegionField):
                successors += [check_successor(cast("ir.Block", member), site) for member in members]
            elif field.differs_on and bindings.version()[0] in field.differs_on:
                if not all(map(is_empty, members)):
                    spec.check_version(field)
            elif members or field.arity == "variadic":
                bodies += [(field, member) for member in members]
            else:
                bodies.append((field, None))
        except Mismatch as mismatch:
            raise BuildError(f"{field.subject} {mismatch}") from None
    if successors and not spec.is_built_in and not _may_branch(spec.name, site):
        raise BuildError(f"{spec.name}: can't have successors, since the Context has it as an op that is no terminator")
    return bodies, successors


def _may_branch(name: str, site: Site) -> bool:
    """MLIR aborts on making any other op with successors. A block takes no op after one that is a terminator."""
    if not site.context.is_registered_operation(name):
        return True
    holder = bindings.create("builtin.module", [], [], None, None, 1, site.caches.unknown, False, False)
    ip = ir.InsertionPoint(holder.regions[0].blocks.append())
    try:
        for _ in range(2):
            bindings.create(name, [], [], None, None, 0, site.caches.unknown, ip, False)
    except IndexError:
        return True
    return False


def check_successor(block: ir.Block, site: Site) -> ir.Block:
    if block.region != site.block.region:
        raise Mismatch("got a block of another region")
    if block == block.region.blocks[0]:
        raise Mismatch("got the region's entry block, which nothing may branch to")
    return block


def is_empty(body: object) -> bool:
    if isinstance(body, Copied):
        return not len(body._source.blocks)
    return body is None or (isinstance(body, Region) and body._argument_types is None and body._body is None)


def shortened(body: Callable[..., object], required: int, total: int) -> Callable[..., object]:
    """A body that takes all the block arguments, from one that may take only the first few."""
    try:
        hints.signature(body).bind(*range(required))
    except (TypeError, ValueError):
        return body
    return body if required == total else lambda *arguments: body(*arguments[:required])


def check_parameters(body: Callable[..., object], types: Sequence[ir.Type], are_known: bool) -> None:
    """`are_known` is False if there are no types only because no rule gives any."""
    if type(body) is FunctionType and body.__code__.co_argcount == len(types) and not body.__code__.co_kwonlyargcount:
        return
    try:
        signature = hints.signature(body, follow_wrapped=False)
    except (TypeError, ValueError):
        raise Mismatch(f"expects a function whose parameters Python can tell, got {body!r}") from None
    try:
        signature.bind(*types)
    except TypeError:
        listed = f" ({', '.join(map(str, types))})" if types else ""
        complaint = f"expects a function of {len(types)} block arguments{listed}"
        advice = "" if are_known else "; opbuild knows of none for this op, so state them: opbuild.Region(types, body)"
        raise Mismatch(f"{complaint}, got one of ({', '.join(signature.parameters)}){advice}") from None
