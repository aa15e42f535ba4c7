"""What a class may say of its op besides its fields: traits, effects and interfaces."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TypeAlias

from opbuild._queries.roles import Role


class Trait(enum.Enum):
    """Each means what MLIR's trait of that name does."""

    PURE = "pure speculatable"
    NO_MEMORY_EFFECT = "pure"
    RECURSIVELY_PURE = "recursively_pure recursively_speculatable"
    RECURSIVE_MEMORY_EFFECTS = "recursive_effects"
    CONSTANT = "constant pure speculatable"
    COMMUTATIVE = "commutative"
    IDEMPOTENT = "idempotent"
    INVOLUTION = "involution"
    SAME_TYPE_OPERANDS = "same_operands"
    SAME_OPERANDS_AND_RESULT_TYPE = "same_operands same_results"
    TERMINATOR = "terminator"
    RETURN_LIKE = "terminator return_like"
    SINGLE_BLOCK = "single_block"
    NO_TERMINATOR = "no_terminator single_block"
    GRAPH_REGIONS = "graph_regions single_block"
    ISOLATED_FROM_ABOVE = "isolated"
    SYMBOL = "symbol"
    SYMBOL_TABLE = "symbol_table single_block"
    FUNCTION = "function callee symbol isolated"


@dataclass(frozen=True)
class Effect:
    kind: str
    field: str | None

    def __repr__(self) -> str:
        return f"{self.kind}({'' if self.field is None else repr(self.field)})"


Stated: TypeAlias = Trait | Effect | Role


def reads(field: str | None = None) -> Effect:
    """The op reads the memory of this operand, or any memory."""
    return Effect("reads", field)


def writes(field: str | None = None) -> Effect:
    """The op writes the memory of this operand, or any memory, as printing does."""
    return Effect("writes", field)


def allocates(field: str | None = None) -> Effect:
    """The op allocates the memory of this result."""
    return Effect("allocates", field)


def frees(field: str | None = None) -> Effect:
    """The op frees the memory of this operand."""
    return Effect("frees", field)
