"""The guards of the func dialect."""

from __future__ import annotations

from opbuild._host import bindings, structure
from opbuild._host.bindings import ir
from opbuild._ops.references import guards_symbols
from opbuild.rules._guards import rejection


@guards_symbols("func.constant")
def _is_in_a_module(constant: ir.Operation) -> None:
    """MLIR 19 looks for the function in a module, without asking whether there is one."""
    if bindings.version()[0] < 20 and all(each.name != "builtin.module" for each in structure.ancestors(constant)):
        raise rejection(constant, "value", "names a function, but no module holds the op")
