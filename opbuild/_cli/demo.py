"""Build a small function, write it to split_heads.mlir, and show mypy rejecting an incomplete builder."""

from __future__ import annotations

import argparse
import inspect
import os
import subprocess
import sys
import tempfile
import textwrap
from importlib.util import find_spec
from pathlib import Path

import opbuild
from opbuild._errors import BuildError, shorten

_OUTPUT = "split_heads.mlir"
_DROPPED = ".reassociation("


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"Replaces {_OUTPUT} in the current folder."


def run(options: argparse.Namespace) -> int:
    from opbuild._cli import _split_heads

    module = _split_heads.build()
    opbuild.emit(module, _OUTPUT)
    # The docstring is of no use to the reader.
    source = inspect.getsource(_split_heads).partition("\n\n")[2]
    _section("This program", source)
    _section(f"builds this module, which is now in {_OUTPUT}:", str(module))
    if find_spec("mypy") is None:
        print("To see an incomplete builder rejected before it runs, `pip install mypy` and run the demo again.")
        return 0
    incomplete = "".join(line for line in source.splitlines(keepends=True) if _DROPPED not in line)
    _section(f"Without the line {_DROPPED}...), mypy --strict rejects the program:", _rejection(incomplete))
    return 0


def _section(title: str, text: str) -> None:
    print(f"{title}\n\n{textwrap.indent(text.rstrip(), '    ')}\n", flush=True)


def _rejection(source: str) -> str:
    """What mypy says of a program, whatever the user's configuration."""
    environment = dict(os.environ)
    root = Path(opbuild.__file__).parents[1]
    if (root / "stubs" / "mlir" / "ir.pyi").is_file():
        # A checkout, which need not be installed.
        environment["MYPYPATH"] = os.pathsep.join(map(str, (root, root / "stubs")))
    flags = ("--strict", "--config-file=", "--no-color-output", "--follow-imports=silent", f"--cache-dir={os.devnull}")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "split_heads.py").write_text(source, encoding="utf-8")
        command = (sys.executable, "-m", "mypy", *flags, "split_heads.py")
        mypy = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if mypy.returncode != 1 or _DROPPED.strip(".(") not in mypy.stdout:
        raise BuildError(f"mypy did not name the missing field; it said:\n{shorten(mypy.stdout + mypy.stderr, 2000)}")
    return mypy.stdout
