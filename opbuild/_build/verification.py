"""Verifies an op that exists: by MLIR's verifier alone, or after all that building it would have checked."""

from __future__ import annotations

from pathlib import Path

from opbuild._build.caches import caches_of
from opbuild._build.steps import draft_of
from opbuild._errors import BuildError, VerificationError, VersionError
from opbuild._host import rehearsal, structure
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import REJECTIONS, place_of, rejection
from opbuild._ops import registry, rules
from opbuild._ops.spec import Spec, specs


def verify(operation: ir.Operation, spec: object = None, caches: object = None, located: bool = False) -> None:
    """Run MLIR's verifier. If `located`, an error starts with the file and line of the op at fault."""
    if rehearsal.is_due():
        rehearsal.rehearse(lambda: _verify_and_print(operation), f"{operation.name}: verifying it")
    try:
        operation.verify()
    except REJECTIONS as error:
        raise rejection(operation.name, error, located) from None


def _verify_and_print(operation: ir.Operation) -> None:
    operation.verify()
    # A copy in no block, since printing in place would also print the unfinished ops around it.
    operation.clone(ip=False).operation.get_asm(assume_verified=True)


def check(operation: ir.Operation, located: bool = False) -> None:
    """Hold an op to its definition and its rules, which stand between it and a crash, and then verify it."""
    check_rules(operation, located)
    verify(operation, located=located)


def check_rules(operation: ir.Operation, located: bool = False) -> None:
    """`check`, without MLIR's verifier. The ops inside this one aren't looked at."""
    spec = registry.find(operation.name)
    try:
        with operation.context:
            if spec is not None:
                view = spec.view._of(operation, None)
                view._check_counts()
                draft_of(spec, view._presets(), caches_of(operation.context))
            for inspect in rules.inspections(spec or operation.name):
                inspect(operation)
    except VersionError:
        # The op is of the version that is running, which its builder may not fit.
        return
    except BuildError as error:
        raise VerificationError(f"{place_of(operation.location) if located else ''}{error}") from None


def check_all(root: ir.Operation) -> None:
    """Check, in IR that passes MLIR's verifier, the ops of which opbuild knows more: those of users' dialects."""
    context, is_ours = root.context, {}
    if not any(not each[-1].is_built_in for each in specs.values()):
        return
    for operation in structure.walk(root):
        if (name := operation.name) not in is_ours:
            is_ours[name] = name in specs and _is_beyond_mlir(registry.require(name), context)
        if is_ours[name]:
            check_rules(operation, located=True)


def _is_beyond_mlir(spec: Spec, context: ir.Context) -> bool:
    return not spec.is_built_in and (bool(rules.of(spec).verifies) or not context.is_registered_operation(spec.name))


def is_listed(spec: Spec) -> bool:
    return f"\n{spec.name} " in (Path(__file__).parents[1] / "_ops" / "crashing.txt").read_text(encoding="utf-8")
