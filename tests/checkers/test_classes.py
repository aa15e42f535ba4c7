"""Each checker checks the use of a dialect that is Python classes."""

import pytest

from tests.checkers.checkers import CHECKERS
from tests.define.test_typing import REJECTED, USES


@pytest.mark.parametrize("checker", CHECKERS)
def test_the_mistakes_are_rejected_and_nothing_else(checker, tmp_path):
    (tmp_path / "kit.py").write_text(USES.with_name("kit.py").read_text())
    (tmp_path / "uses.py").write_text(USES.read_text().replace("tests.define.kit", "kit"))
    complaints = CHECKERS[checker](["kit.py", "uses.py"], tmp_path)
    assert [each for each in complaints if each.file != "uses.py" or each.line not in REJECTED] == []
    assert {each.line for each in complaints} == REJECTED
