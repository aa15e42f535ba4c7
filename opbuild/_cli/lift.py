"""Write the Python that builds a file of MLIR."""

from __future__ import annotations

import argparse
import os

from opbuild._cli import _catalogue, _contexts, _output
from opbuild._errors import BuildError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="FILE", help="MLIR text or bytecode; - for the standard input")
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="where to write (default: standard output)")
    parser.add_argument(
        "--style",
        choices=("chains", "functions"),
        default="chains",
        help="write each op as a chain of builder calls (the default), or as a call of its function",
    )
    parser.add_argument("--no-locations", action="store_true", help="leave out the input's loc(...) annotations")
    _catalogue.add_argument(parser)
    _contexts.add_argument(parser)


def run(options: argparse.Namespace) -> int:
    make_context = _contexts.maker(options.context)
    from opbuild import lift
    from opbuild._files import parsing

    for name in options.builders:
        _catalogue.import_all(name)
    data = parsing.read_input(options.input)
    if "-" not in (options.input, options.output) and _is_same_file(options.input, options.output):
        raise BuildError(f"the output, {options.output}, is the input: it would be lost")
    context = make_context()
    context.allow_unregistered_dialects = True
    module = parsing.parse_module(data, options.input, context)
    source = lift.to_python(module, locations=not options.no_locations, style=options.style)
    if options.context is not None:
        source = _run_in_context(source, options.context)
    _output.write(source.encode(), options.output)
    return 0


def _is_same_file(first: str, second: str) -> bool:
    return os.path.isfile(second) and os.path.samefile(first, second)


def _run_in_context(source: str, reference: str) -> str:
    """The program, changed so that as a script it builds in the Context that the input was read in."""
    start, _, last = source.rstrip().rpartition("\n")
    library, call = _contexts.source(reference)
    return f"{start}\n    import {library}\n\n    with {call}:\n    {last}\n"
