"""mypy checks the use of a dialect's classes with no plugin and no generated code."""

from tests.support import ROOT, mypy

USES = ROOT / "tests/define/uses.py"
REJECTED = {number for number, line in enumerate(USES.read_text().splitlines(), 1) if "# rejected" in line}


def test_mypy_rejects_the_mistakes_and_nothing_else():
    complaints = mypy("--explicit-package-bases", USES, cwd=ROOT)
    assert {(each.file, each.line) for each in complaints} == {("tests/define/uses.py", line) for line in REJECTED}
