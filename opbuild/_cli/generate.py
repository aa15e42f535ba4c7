"""Write a package of builders for your own dialect, or for upstream's at your MLIR version."""

from __future__ import annotations

import argparse
import keyword
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from opbuild._errors import BuildError

if TYPE_CHECKING:
    from opbuild.codegen.model import Module
    from opbuild.codegen.schema import Dialect


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "example: opbuild generate MyOps.td -I include -o mypkg/ops"
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help="a .td file, or a .json from `llvm-tblgen --dump-json`")
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help="the package to write")
    add(
        "-I",
        dest="includes",
        action="append",
        default=[],
        type=Path,
        metavar="FOLDER",
        help="where to look for included files, before the installed MLIR's folder; may be repeated",
    )
    add(
        "--dialect",
        dest="dialects",
        action="append",
        metavar="NAME",
        help="keep only this one of the dialects that the files define; may be repeated",
    )
    add(
        "--formats",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a TOML file with the formats of the types and attributes whose syntax is C++; may be repeated",
    )
    add("--upstream", nargs="*", metavar="DIALECT", help="these upstream dialects, or all, from MLIR's .td files")
    add(
        "--tensorflow", nargs="?", const="", metavar="OPLIST", help="the ops of an OpList file, or of TensorFlow itself"
    )
    add("--tblgen", metavar="PROGRAM", help="the llvm-tblgen to run")
    add("--check", action="store_true", help="change nothing, and exit with 1 if the package is out of date")


def run(options: argparse.Namespace) -> int:
    from opbuild.codegen import output

    folder: Path = options.output
    if folder.suffix == ".py":
        raise BuildError(f"-o expects the folder of a package, such as {folder.with_suffix('')}, got {folder}")
    if not (name := os.path.basename(os.path.abspath(folder))).isidentifier() or keyword.iskeyword(name):
        raise BuildError(f"-o expects a folder that Python can import, such as my_ops, got {name}")
    files, contents = _from_ods(options) if options.tensorflow is None else _from_tensorflow(options)
    if not options.check:
        output.write(folder, files)
        print(f"wrote {folder}: {contents}")
        return 0
    drift = output.compare(folder, files)
    print("\n".join(f"{state}: {folder / name}" for name, state in drift.items()) or f"{folder} is up to date")
    return 1 if drift else 0


def _from_ods(options: argparse.Namespace) -> tuple[dict[str, str], str]:
    """Each file's name and text, and a few words on what they hold."""
    from opbuild.codegen import model, overrides, package
    from opbuild.codegen.definitions import linking

    formats = linking.load_all(options.formats)
    known, dialects = _read(options)
    linking.check_all_match(formats, known)
    modules = [
        linking.link(model.resolve(dialect, overrides.load(dialect.name), strict=False), dialect, known, own=formats)
        for dialect in dialects
    ]
    for module in modules:
        for misfit in module.misfits:
            print(f"warning: {misfit}", file=sys.stderr)
    if lacking := [reason for module in modules for reason in module.lacking]:
        print(
            "warning: these have no function until --formats gives their syntax:", *lacking, sep="\n  ", file=sys.stderr
        )
    if any(" of the C++ type " in reason for reason in lacking):
        print("If such a C++ type is an enum from another .td file, give that file too.", file=sys.stderr)
    files = package.print_package(modules, "Builders made by `opbuild generate`, a module for each dialect.")
    return files, ", ".join(map(_contents, modules))


def _contents(module: Module) -> str:
    sigils = [each.name[0] for each in module.definitions]
    counts = {"op": len(module.ops), "type": sigils.count("!"), "attribute": sigils.count("#")}
    listed = ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items() if count)
    return f"{module.name} ({listed or 'nothing'})"


def _read(options: argparse.Namespace) -> tuple[list[Dialect], list[Dialect]]:
    """Every dialect that the files define, and those that are to get a module."""
    from opbuild.codegen import ods
    from opbuild.codegen.ods import tablegen, upstream

    if not options.files and options.upstream is None:
        raise BuildError("generate expects a .td file, a .json dump, --upstream or --tensorflow")
    includes = [*options.includes, *tablegen.default_includes()]
    roots = {} if options.upstream is None else upstream.installed_roots(includes, options.upstream)
    dialects = ods.read_all(
        tablegen.load(path) if path.suffix == ".json" else tablegen.dump(path, includes, tool=options.tblgen)
        for path in (*options.files, *(root for each in roots.values() for root in each))
    )
    if not dialects:
        raise BuildError(f"there are no ops in {', '.join(map(str, options.files)) or 'those dialects'}")
    found = [dialect.name for dialect in dialects]
    if absent := [name for name in options.dialects or () if name not in found]:
        raise BuildError(f"there are no ops of the dialect {absent[0]}, only of {', '.join(found)}")
    # One upstream dialect's files may include another's ops.
    # Likewise, a file includes other dialects' types and attributes only in order to use them.
    with_ops = [dialect.name for dialect in dialects if dialect.ops]
    wanted = options.dialects or ([*(with_ops or found), *roots] if options.files else roots)
    return dialects, [dialect for dialect in dialects if dialect.name in wanted]


def _from_tensorflow(options: argparse.Namespace) -> tuple[dict[str, str], str]:
    if options.files or options.includes or options.dialects or options.tblgen or options.upstream is not None:
        raise BuildError("--tensorflow can't be combined with .td files, -I, --dialect, --upstream or --tblgen")
    if options.formats:
        raise BuildError("--tensorflow can't be combined with --formats")
    from opbuild.codegen import opdef

    return opdef.generate(Path(options.tensorflow) if options.tensorflow else None), "TensorFlow's ops"
