"""Runs upstream's passes, which free ops, so that no view or value that Python holds is left dangling."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from opbuild._api.reading import AnyOperation, operation_of
from opbuild._build import journal, verification
from opbuild._build.caches import caches_of
from opbuild._build.copies import copy_of
from opbuild._errors import Mismatch, VerificationError, blame, expects
from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._host.callbacks import held_errors
from opbuild._host.diagnostics import (
    REJECTIONS,
    Diagnostic,
    Place,
    because,
    behind,
    collecting_errors,
    explain,
    in_words,
    place_of,
)
from opbuild._queries import symbols
from opbuild.rewrite import _edits
from opbuild.rewrite._attempt import editing, refuse_inside_pattern
from opbuild.rewrite._checking import spelled_types
from opbuild.rewrite._editing import refuse_unfinished

_PIN = "opbuild.pin"
_NEEDS_SYMBOL_USES = re.compile(
    r"(?:^|[(,])(inline|remove-dead-values|duplicate-function-elimination|normalize-memrefs)(?=[{,)]|$)"
)


def run_pipeline(root: ir.Module | AnyOperation, pipeline: str) -> None:
    """Run upstream's passes on a module or a function, as in `run_pipeline(module, "canonicalize,cse")`.

    The root stays valid. Views and values of what it held raise when used, so walk it again. If a pass fails, the IR
    is as it was.
    """
    with blame("rewrite.run_pipeline: root"):
        operation = operation_of(root, "a module, an op or a view")
    with blame("rewrite.run_pipeline: pipeline"):
        run = runner(pipeline, operation.name, operation.context)
    refuse_inside_pattern(operation, "rewrite.run_pipeline")
    refuse_unfinished(operation, "rewrite.run_pipeline")
    caches = caches_of(operation.context)
    verification.verify(operation, located=True)
    # The passes get a copy, whose ops no one holds. The two then exchange their contents, and the copy is erased.
    copy = copy_of(operation, caches)
    with editing(operation, "rewrite.run_pipeline") as change:
        journal.record(caches.context, copy)
        if bindings.block_of(operation) is not None:
            ir.InsertionPoint(operation).insert(copy)
        try:
            run(copy)
            verification.check_all(copy)
        except VerificationError as error:
            raise because(VerificationError(f"rewrite.run_pipeline: {error}"), behind(error)) from None
        if bindings.block_of(operation) is not None:
            change.left(operation)
        old, new = bindings.attributes_of(operation), bindings.attributes_of(copy)
        for name in old | new:
            _edits.set_attribute(operation, name, new.get(name))
        with held_errors():
            _exchange(operation, copy)
            journal.record(caches.context, partial(_exchange, operation, copy))
        _edits.erase(copy)
        symbols.forget()


def runner(
    pipeline: object, anchor: str, context: ir.Context, prepare: Callable[[Any], object] | None = None
) -> Callable[[ir.Operation], None]:
    """What runs a pipeline on an op of the given name. It raises a `Mismatch` for one that doesn't parse."""
    if not isinstance(pipeline, str):
        raise expects('a str such as "canonicalize,cse"', pipeline)
    # mlir-opt's --pass-pipeline names the op around the passes, which is implied here.
    passes = re.sub(rf"(?s)^\s*{re.escape(anchor)}\((.*)\)\s*$", r"\1", pipeline)
    manager = bindings.submodule("passmanager").PassManager(anchor, context)
    try:
        manager.add(passes)
    except (ValueError, TypeError) as error:
        reason = str(error).strip().partition("\n")[0].rpartition("error: ")[2]
        raise Mismatch(f"is not valid: {reason}" if reason else "is not valid") from None
    if prepare is not None:
        prepare(manager)
    return partial(_run, manager)


def _run(manager: Any, operation: ir.Operation) -> None:
    """A pass that reports an error has failed, whatever it returns."""
    _refuse_unknown_tables(manager, operation)
    has_branches = _pin_arguments(operation)
    with collecting_errors(operation.context) as errors:
        try:
            manager.run(operation)
        except REJECTIONS as error:
            errors += behind(error) or ([] if errors else [Diagnostic("error", Place(), explain(error))])
    if errors:
        raise because(VerificationError(in_words(errors)), errors)
    if has_branches:
        _unpin_arguments(operation)


def _refuse_unknown_tables(manager: Any, root: ir.Operation) -> None:
    """To MLIR an unregistered op of one region may be a symbol table, which hides uses. Some passes then crash."""
    context = root.context
    if context.allow_unregistered_dialects and (found := _NEEDS_SYMBOL_USES.search(str(manager))):
        for each in structure.walk(root):
            if len(each.regions) == 1 and not context.is_registered_operation(each.name):
                complaint = f"upstream's {found[1]} crashes on an unregistered op that has one region: lower it first"
                advice = ", or use rewrite.inline_call" * (found[1] == "inline")
                raise VerificationError(f"{place_of(each.location)}{each.name}: {complaint}{advice}")


def _pin_arguments(root: ir.Operation) -> bool:
    """To upstream's passes an unregistered branch passes nothing, so they would remove unused arguments of its targets.

    So each such block gets an op that uses them, and the branch a record of their types. Returns whether there is any.
    """
    context, pinned = root.context, set[ir.Block]()
    for each in list(structure.walk(root)) if context.allow_unregistered_dialects else ():
        if len(each.successors) and not context.is_registered_operation(each.name):
            each.attributes[_PIN] = _argument_types(each)
            for block in set(each.successors) - pinned:
                start = ir.InsertionPoint.at_block_begin(block)
                if len(block.arguments):
                    bindings.create(_PIN, [], list(block.arguments), None, None, 0, each.location, start, False)
                pinned.add(block)
    return bool(pinned)


def _unpin_arguments(root: ir.Operation) -> None:
    for each in list(structure.walk(root)):
        if each.name == _PIN:
            each.erase()
        elif _PIN in each.attributes:
            if each.attributes[_PIN] != _argument_types(each):
                complaint = "the passes changed the arguments of its successors, and can't change what it passes"
                raise VerificationError(f"{place_of(each.location)}{each.name}: {complaint}")
            del each.attributes[_PIN]


def _argument_types(branch: ir.Operation) -> ir.Attribute:
    """As text, which no pass converts."""
    return ir.StringAttr.get(
        " ".join(spelled_types(block.arguments.types) for block in branch.successors), branch.context
    )


def _exchange(one: ir.Operation, other: ir.Operation) -> None:
    for first, second in zip(one.regions, other.regions, strict=True):
        if one.name == "builtin.module":
            # A module keeps its block, in which an insertion point may be open.
            contents = [structure.operations_in(region.blocks[0]) for region in (first, second)]
            for region, operations in zip((second, first), contents, strict=True):
                for operation in operations:
                    region.blocks[0].append(operation)
        else:
            blocks = list(second)
            structure.move_blocks(first, second)
            for block in blocks:
                block.append_to(first)
