"""The `opbuild` command. Each subcommand is a module with a docstring, `add_arguments` and `run`."""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial

from opbuild import BuildError, __version__
from opbuild._cli import _supervising

# None imports the bindings before its `run`, so that `--help` and `doctor` work without them.
_COMMANDS = ("doctor", "demo", "ops", "show", "lift", "generate", "opt")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="opbuild", description="Typestate builders for MLIR operations.")
    parser.add_argument("--version", action="version", version=f"opbuild {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        module.add_arguments(command)
        command.set_defaults(run=module.run, runs_passes=name == "opt")
    try:
        return _run(parser, arguments)
    except BuildError as error:
        print(f"error: {error}", file=sys.stderr)
    except OSError as error:
        if error.filename is not None:
            print(f"error: {error.filename}: {error.strerror}", file=sys.stderr)
            return 1
        if not isinstance(error, BrokenPipeError):  # whose reader, such as `head`, has had enough
            print(f"error: can't write the standard output: {error.strerror}", file=sys.stderr)
        if sys.stdout is not None:
            # Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1


def _run(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    try:
        options, unknown = parser.parse_known_args(arguments)
        if unknown:
            advice = "; upstream's passes go in --pipeline, as in --pipeline canonicalize,cse" * options.runs_passes
            parser.error(f"unrecognized arguments: {' '.join(unknown)}{advice}")
        run: Callable[[], int] = partial(options.run, options)
        # Given arguments, this is a call from a program whose process is not the command's to fork.
        return _supervising.supervised(run) if arguments is None and options.runs_passes else run()
    finally:
        if sys.stdout is not None:
            sys.stdout.flush()
