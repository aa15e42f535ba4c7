"""Compiles modules that are given as text."""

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
