from pathlib import Path

import pytest

from opbuild._cli import main
from opbuild.codegen.ods import tablegen

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def generate(capsys):
    """Runs `opbuild generate` with the fixtures as an include folder, and gives its status and all that it printed."""
    if not tablegen.default_includes():
        pytest.skip("MLIR's .td files are not installed")

    def run(*arguments):
        status = main(["generate", *map(str, arguments), "-I", str(FIXTURES)])
        return status, "".join(capsys.readouterr())

    return run
