"""Imports the user's code that an option names. It leaves the bindings alone, so that this code may choose the host."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import os
import sys
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import cast

from opbuild._errors import BuildError, describe


def _search_current_folder() -> None:
    """As `python -m opbuild` does, so that both spellings of the command find the same modules."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())


def is_reference(text: str) -> bool:
    """Whether the text is like `my_module:function` or `path/to/file.py:function`."""
    home, _, name = text.rpartition(":")
    return bool(name) and is_home(home)


def is_home(text: str) -> bool:
    """Whether the text is like `my_package.my_module` or `path/to/file.py`."""
    return text.endswith(".py") or all(part.isidentifier() for part in text.split("."))


def module(home: str) -> ModuleType:
    """By its name, or by the path of a `.py` file."""
    return cast("ModuleType", call(_import, home))


def function(reference: str, takes: str, count: int) -> Callable[..., object]:
    """The function that a reference names. It must take `count` arguments, which `takes` puts in words."""
    home, _, name = reference.rpartition(":")
    found: object = module(home)
    for part in name.split("."):
        if not hasattr(found, part):
            raise BuildError(f"{home} has no {name}")
        found = getattr(found, part)
    if not callable(found):
        raise BuildError(f"expects a function that takes {takes}, got {describe(found)}")
    try:
        inspect.signature(found).bind(*[None] * count)
    except TypeError:
        raise BuildError(f"{name} must take {takes}") from None
    except (ValueError, NameError):  # A compiled function may have no signature, and an annotation may not evaluate.
        pass
    return found


class Failure(BuildError):
    """The user's code raised its `__cause__`."""

    traceback = ""
    """Without the frames of opbuild and of the import system."""


def call(function: Callable[..., object], *arguments: object, quiet: bool = False) -> object:
    """Run the user's code. If it raises, print where, unless `quiet`."""
    try:
        return function(*arguments)
    except Exception as error:
        own = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen importlib", str(importlib.__file__))
        reason = str(error) if isinstance(error, BuildError) else f"{type(error).__name__}: {error}".removesuffix(": ")
        failure = Failure("\n".join([reason, *(f"note: {note}" for note in getattr(error, "__notes__", ()))]))
        if frames := [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(own)]:
            failure.traceback = "".join(["Traceback (most recent call last):\n", *traceback.format_list(frames)])
        print("" if quiet else failure.traceback, end="", file=sys.stderr)
        raise failure from error


@cache
def _import(home: str) -> ModuleType:
    _search_current_folder()
    if not home.endswith(".py"):
        return importlib.import_module(home)
    path = Path(home).resolve()
    # Under its own name where that is free, so that its neighbours import the same copy.
    loaded = sys.modules.get(path.stem)
    if loaded is not None and getattr(loaded, "__file__", None) == str(path):
        return loaded
    spec = importlib.util.spec_from_file_location(path.stem if loaded is None else f"{path.stem}@{path.parent}", path)
    if spec is None or spec.loader is None or not path.is_file():
        raise BuildError(f"can't read {home}: there is no such file")
    sys.path.insert(0, str(path.parent))
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
