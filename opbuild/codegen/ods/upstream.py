"""Extracts upstream's dialects from the installed MLIR's .td files."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from opbuild._errors import BuildError
from opbuild.codegen.ods import tablegen
from opbuild.codegen.ods.ops import read_all
from opbuild.codegen.schema import Dialect

# Relative to the include folder. Pip's packages have no LLVM headers.
_VERSION_SOURCES = {
    "llvm/Config/llvm-config.h": r"#define LLVM_VERSION_MAJOR (\d+)",
    "../lib/cmake/mlir/MLIRConfig.cmake": r"set\(LLVM_VERSION (\d+)",
}
_NO_FILES = "MLIR's .td files were not found: install them (pip's xtc-mlir-dev has them), or give the folder"


def installed_version(include: Path) -> int:
    """The major version of the MLIR whose headers are in `include`."""
    for name, pattern in _VERSION_SOURCES.items():
        path = include / name
        if path.is_file() and (match := re.search(pattern, path.read_text(encoding="utf-8"))):
            return int(match[1])
    raise BuildError(f"cannot tell the MLIR version of {include}: it has none of {', '.join(_VERSION_SOURCES)}")


def extract(
    manifest_path: str | Path,
    *,
    include: str | Path | None = None,
    tool: str | Path | None = None,
    only: Collection[str] | None = None,
) -> tuple[int, dict[str, Dialect]]:
    """The installed MLIR's major version, and the dialects that the manifest lists for it, or `only` some of them."""
    folders = [Path(include)] if include else tablegen.default_includes()
    if not folders:
        raise BuildError(_NO_FILES)
    version = installed_version(folders[0])
    roots = _roots(Path(manifest_path), version)
    names = sorted(roots if only is None else only)
    if absent := [name for name in names if name not in roots]:
        raise BuildError(f"{manifest_path} does not list {', '.join(absent)} for MLIR {version}")
    dumps = (tablegen.dump(folders[0] / root, folders, tool=tool) for name in names for root in roots[name])
    dialects = {dialect.name: dialect for dialect in read_all(dumps)}
    if empty := [name for name in names if name not in dialects]:
        raise BuildError(f"the roots that {manifest_path} lists for {', '.join(empty)} define no ops of theirs")
    return version, {name: _without_prose(dialects[name]) for name in names}


def _without_prose(dialect: Dialect) -> Dialect:
    """Upstream's sentences stay in upstream's documentation, to which the docstrings link."""
    definitions = tuple(
        replace(each, summary="", parameters=tuple(replace(parameter, summary="") for parameter in each.parameters))
        for each in dialect.definitions
    )
    return replace(dialect, definitions=definitions, ops=tuple(replace(op, summary="") for op in dialect.ops))


def installed_roots(includes: Sequence[Path], only: Collection[str] = ()) -> dict[str, list[Path]]:
    """The root files of each upstream dialect, or of `only` some, for the first MLIR that the include folders hold.

    Every version's roots are tried, so an MLIR that the manifest doesn't list is served too.
    """
    include = next((folder for folder in includes if (folder / "mlir/IR/OpBase.td").is_file()), None)
    if include is None:
        raise BuildError(f"{_NO_FILES} with -I")
    roots: dict[str, list[Path]] = {}
    for dialects in _versions(_shipped_manifest()).values():
        for name, files in dialects.items():
            for path in filter(Path.is_file, (include / file for file in files)):
                if path not in roots.setdefault(name, []):
                    roots[name].append(path)
    if absent := [name for name in only if name not in roots]:
        raise BuildError(f"{include} has no dialect {absent[0]}; it has {', '.join(sorted(roots))}")
    return {name: roots[name] for name in sorted(only or roots)}


def _shipped_manifest() -> Path:
    """Beside this file in a wheel, and under dialects/ in a checkout."""
    packaged = Path(__file__).with_name("manifest.toml")
    return packaged if packaged.is_file() else Path(__file__).parents[3] / "dialects" / "manifest.toml"


def _versions(manifest: Path) -> dict[str, dict[str, list[str]]]:
    try:
        versions = tomllib.loads(manifest.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BuildError(f"cannot read {manifest}: {error}") from None
    for version, roots in versions.items():
        if not isinstance(roots, dict):
            raise BuildError(f"{manifest}: {version} expects a table of dialects")
        for name, files in roots.items():
            if not isinstance(files, list) or not all(isinstance(file, str) for file in files):
                raise BuildError(f"{manifest}: {name} expects a list of .td files")
    return versions


def _roots(manifest: Path, version: int) -> dict[str, list[str]]:
    versions = _versions(manifest)
    if str(version) not in versions:
        raise BuildError(f"{manifest} has no roots for MLIR {version}, only for {', '.join(versions)}")
    return versions[str(version)]
