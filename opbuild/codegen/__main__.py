"""Regenerates a checkout's schemas and dialects: `python -m opbuild.codegen`."""

from __future__ import annotations

import argparse
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

from opbuild._errors import BuildError
from opbuild._files import writing
from opbuild.codegen import drift, model, opdef, overrides, package, schema, store
from opbuild.codegen.definitions import linking
from opbuild.codegen.ods import upstream

_ROOT = Path(__file__).parents[2]
_SCHEMAS = _ROOT / "dialects" / "schemas"
_DIALECTS = _ROOT / "opbuild" / "dialects"
_TENSORFLOW = _ROOT / "dialects" / "tensorflow"


def regenerate(extract: bool) -> dict[Path, str]:
    """What each generated file should hold. Schemas of versions other than the installed one are taken as they are."""
    files = {path: path.read_text(encoding="utf-8") for path in _SCHEMAS.glob("*/*.json")}
    if extract:
        installed, dialects = upstream.extract(_ROOT / "dialects" / "manifest.toml")
        files = {path: text for path, text in files.items() if path.parent.name != str(installed)}
        files |= {_SCHEMAS / str(installed) / f"{name}.json": store.dumps(each) for name, each in dialects.items()}
    versions: dict[int, dict[str, schema.Dialect]] = {}
    for path, text in sorted(files.items()):
        versions.setdefault(int(path.parent.name), {})[path.stem] = store.loads(text)
    newest = max(versions)
    if strays := {path.stem for path in overrides.folder().glob("*.toml")} - versions[newest].keys():
        raise BuildError(f"there are overrides for {', '.join(sorted(strays))}, but no such dialect")
    modules = []
    for name, dialect in versions[newest].items():
        changes = overrides.load(name)
        older = {version: dialects.get(name) for version, dialects in versions.items() if version != newest}
        module = model.resolve(drift.merge(dialect, older, changes.keep_removed, newest), changes, strict=True)
        modules.append(linking.link(module, dialect, [*versions[newest].values()], older=older))
    printed = package.print_package(modules, f"The builders of MLIR {newest}, a module for each dialect.")
    return files | {_DIALECTS / name: text for name, text in printed.items()}


def regenerate_tensorflow(extract: bool) -> dict[Path, str]:
    """The same, for the TensorFlow ops that opbuild ships. Only extracting needs TensorFlow."""
    manifest = tomllib.loads((_TENSORFLOW / "manifest.toml").read_text(encoding="utf-8"))
    wanted = {f"tfg.{name}" for names in manifest.values() for name in names}
    stored = _TENSORFLOW / "tfg.json"
    known = opdef.read(None) if extract else store.loads(stored.read_text(encoding="utf-8"))
    if absent := wanted - {op.name for op in known.ops}:
        lacking = "TensorFlow lacks" if extract else f"{stored.name} lacks: run with --tensorflow"
        raise BuildError(f"TensorFlow's manifest names {min(absent)}, which {lacking}")
    dialect = replace(known, ops=tuple(op for op in known.ops if op.name in wanted))
    return {stored: store.dumps(dialect), _ROOT / "opbuild" / "tensorflow" / "ops.py": opdef.print_ops(dialect)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m opbuild.codegen", description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if anything is out of date")
    parser.add_argument("--from-schemas", action="store_true", help="skip TableGen, as after changing an override")
    parser.add_argument("--tensorflow", action="store_true", help="read the installed TensorFlow's op definitions anew")
    options = parser.parse_args()
    try:
        files = regenerate(extract=not options.from_schemas) | regenerate_tensorflow(options.tensorflow)
    except BuildError as error:
        sys.exit(f"error: {error}")
    stale = [path for path, text in files.items() if not path.exists() or path.read_text(encoding="utf-8") != text]
    surplus = [path for path in (*_SCHEMAS.glob("*/*.json"), *_DIALECTS.glob("*.py")) if path not in files]
    for path in (*stale, *surplus):
        print(f"{'out of date' if options.check else 'updated'}: {path.relative_to(_ROOT)}")
    if options.check:
        return 1 if stale or surplus else 0
    for path in stale:
        path.parent.mkdir(exist_ok=True)
        writing.write(path, files[path].encode())
    for path in surplus:
        path.unlink()
    return 0


if __name__ == "__main__":
    sys.exit(main())
