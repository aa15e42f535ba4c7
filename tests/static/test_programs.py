"""Each mistake is caught at its line, by plain `mypy --strict` where it can be and always at run time."""

import pytest

from tests.static.everyday import EVERYDAY
from tests.static.flows import CORRECT, FLOWS
from tests.static.precise import FURTHER, PRECISE, SOUND
from tests.static.programs import documented, named, said, write
from tests.static.variations import VARIATIONS
from tests.support import MAJOR, mypy

MISTAKES = [*EVERYDAY, *VARIATIONS, *FLOWS, *PRECISE, *FURTHER]


def test_mypy_rejects_each_mistake_at_its_line_and_nothing_else(tmp_path):
    """One test, and so one run of mypy, however the suite is split among processes."""
    complaints = mypy(*write([*MISTAKES, *CORRECT, *SOUND], tmp_path), cwd=tmp_path)
    expected = {each.file(wrong=True): (each.faulty_line, each.code) for each in MISTAKES if each.code}
    places = {(file, line) for file, (line, _) in expected.items()}
    assert [each for each in complaints if (each.file, each.line) not in places] == []
    assert {each.file: (each.line, each.code) for each in reversed(complaints)} == expected
    assert said(complaints, [each for each in (*EVERYDAY, *PRECISE) if each.code]) == documented("mypy")


def test_mypy_sees_16_of_the_24_everyday_mistakes():
    assert len(EVERYDAY) == 24
    assert [row for row, each in enumerate(EVERYDAY, 1) if each.code] == [*range(1, 16), 23]


# Where only an annotation is wrong, the program fails later, at the `build()` that trusted it.
@named([each for each in MISTAKES if each.says is not None])
def test_a_mistake_raises_at_its_line(program):
    program.assert_raises_at_its_line()


@named([*MISTAKES, *CORRECT, *SOUND])
def test_correct_code_runs_and_verifies(program):
    if MAJOR == 19 and program.name == "a_generic_with_no_operands":
        pytest.skip("MLIR 19 has no linalg.generic without operands")
    assert program.run(wrong=False).operation.verify()
