"""Python names for what a schema names. Any text gives a valid identifier, and the same text the same one."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from opbuild.codegen.schema import Op

# The builders' and views' own members and parameters.
RESERVED_FIELDS = (
    *("build", "builder", "to_builder", "operation", "loc", "ip", "self", "cls"),
    *("discardable_attribute", "infer_result"),
)


class Scope:
    """Hands out distinct names. A keyword or a name that is taken gets underscores after it."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def claim(self, name: str) -> str:
        while keyword.iskeyword(name) or name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def identifier(text: str, prefix: str) -> str:
    """The text with underscores for what Python disallows. It never starts with a digit, nor looks private."""
    name = re.sub(r"[^A-Za-z0-9_]", "_", text).lstrip("_")
    return name if name[:1].isalpha() else f"{prefix}{name}"


def snake(text: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", text).lower()


def camel(text: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[^A-Za-z0-9]+", text))


def mnemonic(op: Op) -> str:
    return op.name.partition(".")[2]


def module_name(dialect: str) -> str:
    return Scope().claim(identifier(dialect, "dialect_"))


def case_name(symbol: str) -> str:
    return identifier(snake(symbol), "case_").upper()


def class_stems(ops: Sequence[Op]) -> list[str]:
    """For each op, what goes before "Operation" and "OperationBuilder"."""
    preferred = [op.definition.split("_", 1)[-1].removesuffix("Op") for op in ops]
    counts = Counter(preferred)
    fits = [counts[stem] == 1 and bool(re.fullmatch(r"[A-Z][A-Za-z0-9]*", stem)) for stem in preferred]
    scope = Scope(stem for stem, fit in zip(preferred, fits, strict=True) if fit)
    return [
        stem if fit else scope.claim(identifier(camel(mnemonic(op)), "Op"))
        for op, stem, fit in zip(ops, preferred, fits, strict=True)
    ]
