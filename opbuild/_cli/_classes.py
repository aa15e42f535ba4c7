"""What `opbuild show` prints for a class of a dialect that is defined in Python."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from typing import Any


def sections(name: str, kind: Any) -> Iterator[Iterable[str]]:
    yield name, *inspect.cleandoc(kind.__doc__ or "").splitlines()
    width = max(map(len, kind._declared), default=0)
    yield (
        "Fields:" if width else "Fields: none",
        *(f"  {each:<{width}}  {_field(kind, each)}" for each in kind._declared),
    )
    if traits := [getattr(each, "name", None) or repr(each) for each in getattr(kind, "_traits", ())]:
        yield (f"Traits: {', '.join(traits)}",)
    own = [base for base in kind.__mro__ if not base.__module__.startswith("opbuild.")]
    if hooks := [hook for hook in ("infer", "verify", "fold") if any(hook in vars(base) for base in own)]:
        yield (f"Hooks: {', '.join(hooks)}",)
    parameters = inspect.signature(kind).parameters.values()
    required = [each for each in parameters if each.default is each.empty]
    given = ", ".join(each.name + f"={each.name}" * (each.kind is each.KEYWORD_ONLY) for each in required)
    made = {"!": ".type", "#": ".attribute"}.get(name[0], "")
    yield "Class:", f"  from {kind.__module__} import {kind.__name__}\n", f"  {kind.__name__}({given}){made}"


def _field(kind: Any, name: str) -> str:
    declared = kind._declared[name]
    state = "Optional" if declared.is_optional or declared.has_default else "Required"
    if not hasattr(kind, "_spec"):
        return f"{state} parameter: {inspect.formatannotation(declared.annotation).replace('._mlir_libs._mlir', '')}."
    field = kind._spec.by_name[name]
    noun = type(field).__name__.removesuffix("Field").lower()
    state = "Inferred" if declared.specifier in ("inferred", "yielded") else state
    listed = {"variadic": "a list, each ", "segments": "a list of lists, each "}.get(field.arity, "")
    if noun == "region":
        takes = "a function of the block's arguments"
        takes += f", whose values go to {field.terminator}" if field.terminator else ""
    elif noun == "successor":
        takes = "a block"
    else:
        takes = field.codec.expected if noun == "attribute" else field.constraint.summary
    return f"{state} {noun}: {listed}{takes}."
