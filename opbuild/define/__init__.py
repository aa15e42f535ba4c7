"""Dialects as Python classes, with their own verifiers, inference and folding.

Their ops stay unregistered in MLIR, and opbuild supplies their behaviour. The decorators give the same hooks to a
package that `opbuild generate` made.
"""

from opbuild._queries.roles import Branch, Call, Callee, Flow, Loop, Structured
from opbuild.define._dialect import Dialect
from opbuild.define._fields import (
    Region,
    Regions,
    Result,
    Results,
    Symbol,
    attribute,
    inferred,
    operand,
    region,
    result,
    yielded,
)
from opbuild.define._hooks import fold, infer, verify
from opbuild.define._ops import Op
from opbuild.define._traits import Trait, allocates, frees, reads, writes
from opbuild.define._types import Attribute, Type

__all__ = [
    "Attribute",
    "Branch",
    "Call",
    "Callee",
    "Dialect",
    "Flow",
    "Loop",
    "Op",
    "Region",
    "Regions",
    "Result",
    "Results",
    "Structured",
    "Symbol",
    "Trait",
    "Type",
    "allocates",
    "attribute",
    "fold",
    "frees",
    "infer",
    "inferred",
    "operand",
    "reads",
    "region",
    "result",
    "verify",
    "writes",
    "yielded",
]
