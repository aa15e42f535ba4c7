"""Run Python passes and upstream's passes on a file of MLIR.

The passes run in the order given, and the module is verified after each.
"""

from __future__ import annotations

import argparse

from opbuild._cli import _catalogue, _contexts, _output
from opbuild._errors import BuildError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="FILE", nargs="?", default="-", help="MLIR text or bytecode (default: -, the standard input)"
    )
    parser.add_argument("-o", "--output", metavar="FILE", default="-", help="where to write (default: standard output)")
    parser.add_argument(
        "--pass",
        metavar="MODULE:FUNCTION",
        dest="steps",
        action="append",
        default=[],
        type=lambda text: ("--pass", text),
        help="a function of the module, or a pattern, as my_module:my_pass or path/to/file.py:my_pass; may be repeated",
    )
    parser.add_argument(
        "--pipeline",
        metavar="PASSES",
        dest="steps",
        action="append",
        type=lambda text: ("--pipeline", text),
        help="upstream's passes, as in 'canonicalize,func.func(cse)'; may be repeated",
    )
    _contexts.add_argument(parser)
    _catalogue.add_argument(parser)
    # Tests written for mlir-opt often spell these with one dash.
    for flag, summary in (
        ("split-input-file", "treat the parts between `// -----` separately"),
        ("allow-unregistered-dialect", "accept ops of unknown dialects"),
        ("emit-bytecode", "write bytecode instead of text"),
        ("verify-diagnostics", "succeed if the diagnostics are just those that `expected-*` comments name"),
        ("mlir-print-ir-after-all", "print the IR to the standard error after each pass"),
        ("mlir-print-debuginfo", "print locations"),
        ("mlir-print-op-generic", "print ops in generic form"),
        ("trace-patterns", "say for each pattern how often it was offered, declined and applied"),
    ):
        parser.add_argument(f"--{flag}", f"-{flag}", action="store_true", help=summary)
    flag = "verify-diagnostics=only-expected"
    summary = "the same, but let other diagnostics pass"
    parser.add_argument(f"--{flag}", f"-{flag}", dest="only_expected", action="store_true", help=summary)


def run(options: argparse.Namespace) -> int:
    make_context = _contexts.maker(options.context)
    for name in options.builders:
        _catalogue.import_all(name)
    from opbuild._cli import _passes
    from opbuild._files import parsing

    steps = [_passes.step(flag, text, options) for flag, text in options.steps]
    data = parsing.read_input(options.input)
    parts = _passes.split(data) if options.split_input_file else [data]
    if options.emit_bytecode and len(parts) > 1:
        raise BuildError(f"--emit-bytecode writes one module, but --split-input-file finds {len(parts)} parts")
    outcomes = [_passes.run(steps, part, make_context(), options) for part in parts]
    failed = not all(succeeded for succeeded, _ in outcomes)
    if options.output == "-" or not failed:
        _output.write(b"// -----\n".join(output for _, output in outcomes), options.output)
    return int(failed)
