"""What has builders. It comes from each package's index, as importing every dialect takes seconds."""

from __future__ import annotations

import argparse
import difflib
import pkgutil
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import ModuleType

from opbuild import _index
from opbuild._cli import _loading
from opbuild._errors import BuildError, describe
from opbuild._index import Entry


def add_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--builders",
        metavar="MODULE",
        action="append",
        default=[],
        help="a module or .py file that defines dialects, or a package that `opbuild generate` wrote; may be repeated",
    )


def entries(builders: Sequence[str]) -> dict[str, Entry]:
    """Each op, type and attribute by name, with its module's full name. A later package's hides an earlier one's."""
    return {entry.name: entry for name in ("opbuild.dialects", *builders) for entry in _entries(name)}


def _entries(name: str) -> Iterator[Entry]:
    imported = _import(name)
    if not hasattr(imported, "_OPBUILD_FORMAT"):
        yield from (Entry(whole, kind.__module__, kind.__name__) for whole, kind in defined().items())
        return
    package = imported.__package__ or ""
    if (index := _index.read(package) if package else None) is None:
        rows: Iterable[Entry] = _declared_in({module.__name__ for module in import_all(name)})
    else:
        rows = index.values()
    for row in rows:
        module = f"{package}.{row.module}".lstrip(".")
        if imported.__name__ in (package, module):
            yield row._replace(module=module)


def _declared_in(modules: Collection[str]) -> list[Entry]:
    """The ops of modules that have been imported, for a package of format 1, which has no index."""
    from opbuild._ops import functions, spec

    declared = (each for candidates in spec.specs.values() for each in candidates)
    return [functions.entry_of(each) for each in declared if each.view.__module__ in modules]


def defined() -> dict[str, type]:
    """The classes of the dialects that Python modules have defined so far, by their names in the IR."""
    spec = sys.modules.get("opbuild._ops.spec")
    return {name: kind for members in (spec.closed_dialects.values() if spec else ()) for name, kind in members.items()}


def import_all(name: str) -> list[ModuleType]:
    """Import a generated module, or all of a generated package's, which makes what they declare known."""
    module = _import(name)
    if not hasattr(module, "_OPBUILD_FORMAT"):
        return [module]
    members = (f"{name}.{each.name}" for each in pkgutil.iter_modules(getattr(module, "__path__", [])))
    return [module, *map(_load, members)]


def _import(name: str) -> ModuleType:
    if not _loading.is_home(name):
        raise BuildError(f"--builders expects a name such as mypkg.ops, or a .py file, got {describe(name)}")
    module = _load(name)
    # A module of hooks imports the package that they are for.
    if not hasattr(module, "_OPBUILD_FORMAT") and not _declares_something():
        raise BuildError(f"--builders: {name} defines no dialect, and was not written by `opbuild generate`")
    return module


def _load(name: str) -> ModuleType:
    try:
        return _loading.module(name)
    except BuildError as error:
        raise BuildError(f"--builders {name}: {error}") from None


def _declares_something() -> bool:
    return bool(defined() or getattr(sys.modules.get("opbuild._ops.spec"), "users_ops", ()))


def suggest(name: str, known: Collection[str]) -> str:
    """The end of the message for an unknown name: the same name in other dialects, or else similar ones."""
    name = name[:200].lower()
    mnemonic = name.partition(".")[2] or name
    namesakes = [each for each in known if each.lower().partition(".")[2] == mnemonic]
    similar = difflib.get_close_matches(name, known, n=3) if "." in name or not namesakes else []
    nearest = list(dict.fromkeys([*similar, *namesakes]))[:6]
    return f"did you mean {', '.join(nearest)}?" if nearest else "`opbuild ops` lists what there is"
