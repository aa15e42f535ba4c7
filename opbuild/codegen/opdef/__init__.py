"""The front end for TensorFlow: OpDefs, to the same schema as ODS gives, to Python."""

from __future__ import annotations

from pathlib import Path

from opbuild.codegen import package
from opbuild.codegen.literals import docstring
from opbuild.codegen.opdef.printer import print_ops
from opbuild.codegen.opdef.reader import read

__all__ = ["generate", "print_ops", "read"]


def generate(source: Path | None) -> dict[str, str]:
    """Each file's name and text, for the public ops of an OpList file, or else of the installed TensorFlow."""
    summary = docstring("TensorFlow's ops, made by `opbuild generate`. They are in the module `ops`.", indent=0)
    return {
        "__init__.py": f"{package.HEADER}\n{summary}\n\n_OPBUILD_FORMAT = {package.FORMAT}\n",
        "ops.py": print_ops(read(source)),
    }
