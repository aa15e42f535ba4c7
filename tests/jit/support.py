"""Compiles modules that are given as text, and finds the lines that errors name."""

import inspect
import re

import opbuild
from opbuild import ir, jit


def parsed(text):
    with opbuild.module():
        return ir.Module.parse(text)


def compiled(text, **options):
    return jit.compile(parsed(text), "f", **options)


def schedule(steps=""):
    """`%root` is the module, and `!op` a handle. With no steps, this turns the default optimisations off."""
    return parsed(f"""!op = !transform.any_op
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !op) {{
        {steps}
        transform.yield
      }}
    }}""")


def here():
    """The start of an error about the caller's line."""
    caller = inspect.currentframe().f_back
    return re.escape(f"{caller.f_code.co_filename}:{caller.f_lineno}: ")
