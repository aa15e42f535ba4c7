"""Verifies an op that exists: by MLIR's verifier alone, or after all that building it would have checked."""

from __future__ import annotations

from functools import partial

from opbuild._build.caches import caches_of
from opbuild._build.steps import draft_of
from opbuild._errors import BuildError, VerificationError, VersionError
from opbuild._host import rehearsal, structure
from opbuild._host.bindings import ir
from opbuild._host.diagnostics import REJECTIONS, place_of, rejection
from opbuild._ops import references, registry, rules
from opbuild._ops.spec import closed_dialects, users_ops


def verify(operation: ir.Operation, located: bool = False) -> None:
    """Run MLIR's verifier. If `located`, an error starts with the file and line of the op at fault."""
    if rehearsal.mode == "always":
        rehearsal.rehearse(partial(_verify_and_print, operation), f"{operation.name}: verifying it")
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
            if spec is not None and spec.can_recheck:
                view = spec.view._of(operation, None)
                view._check_counts()
                draft = draft_of(spec, view._presets(), caches_of(operation.context))
                if spec.regions and is_beyond_mlir(operation):
                    from opbuild._build import whole  # Only users' dialects need it, and it is slow to import.

                    whole.check_arguments(operation, draft)
            for inspect in rules.inspections(spec or operation.name):
                inspect(operation)
    except VersionError:
        # The op is of the version that is running, which its builder may not fit.
        return
    except BuildError as error:
        raise VerificationError(f"{place_of(operation.location) if located else ''}{error}") from None


def is_beyond_mlir(operation: ir.Operation) -> bool:
    """Whether opbuild knows more of an op than MLIR does, as it is of a user's dialect."""
    if (name := operation.name) not in users_ops:
        return False
    return bool(rules.of(registry.require(name)).verifies) or not operation.context.is_registered_operation(name)


def check_all(root: ir.Operation) -> None:
    """Check users' dialects throughout IR that has passed MLIR's verifier."""
    if not users_ops and not closed_dialects:
        return
    if names := references.names_if_unreadable(root):
        if own := [name for name in names if name in users_ops]:
            raise VerificationError(f"{min(own)}: can't be verified beside an op whose name is not UTF-8")
        return
    from opbuild._build import whole

    seen: set[ir.Type] = set()
    for operation in structure.walk(root):
        try:
            if is_beyond_mlir(operation):
                check_rules(operation)
                whole.check(operation, registry.require(operation.name))
            if closed_dialects and root.context.allow_unregistered_dialects:
                whole.check_membership(operation, seen)
        except BuildError as error:
            raise VerificationError(f"{place_of(operation.location)}{error}") from None
