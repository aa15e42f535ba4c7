"""What basedpyright, ty and pyrefly make of the typestates, beside mypy."""

import re
import shutil

import pytest

from tests.checkers.checkers import CHECKERS
from tests.static.everyday import EVERYDAY
from tests.static.flows import CORRECT, FLOWS
from tests.static.precise import PRECISE, SOUND
from tests.static.programs import write
from tests.static.variations import VARIATIONS
from tests.support import ROOT

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))


@pytest.fixture(scope="module", params=CHECKERS)
def checker(request):
    return request.param


@pytest.fixture(scope="module")
def complaints(checker, tmp_path_factory):
    folder = tmp_path_factory.mktemp(checker)
    for example in EXAMPLES:
        shutil.copy(example, folder)
    files = write([*EVERYDAY, *VARIATIONS, *FLOWS, *CORRECT, *PRECISE, *SOUND], folder)
    return CHECKERS[checker]([*files, *(example.name for example in EXAMPLES)], folder)


def about(program, complaints):
    return [each for each in complaints if (each.file, each.line) == (program.file(wrong=True), program.faulty_line)]


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("missing_operand", "index"),
        ("missing_attribute", "predicate"),
        ("missing_result_type", "dest"),
        ("missing_body", "body"),
        ("field_given_twice", "source"),
    ],
)
def test_a_missing_or_repeated_field_is_rejected_by_name(checker, complaints, name, field):
    (complaint,) = about(next(each for each in EVERYDAY if each.name == name), complaints)
    assert re.search(rf"""['"`.]{field}['"`]""", complaint.message)
    assert name == "field_given_twice" or len(complaint.message.splitlines()[0]) <= 80


def test_the_examples_are_accepted(complaints):
    assert EXAMPLES
    assert [each for each in complaints if each.file in {example.name for example in EXAMPLES}] == []


def test_correct_programs_are_accepted(checker, complaints):
    alarms = [each for each in complaints if each.file.endswith("_right.py")]
    # pyrefly knows less about some results than `assert_type` asks for, which rejects no use of them.
    vaguer = [("pyrefly", f"{name}_right.py", "assert-type") for name in ("number_first", "what_flows")]
    assert [each for each in alarms if (checker, each.file, each.code) not in vaguer] == []


@pytest.mark.parametrize(("name", "mistakes"), [("typestate.md", EVERYDAY), ("shapes.md", PRECISE)])
def test_the_tables_in_the_docs_say_what_each_checker_catches(checker, complaints, name, mistakes):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    section = page.partition("## What each checker catches\n")[2]
    lines = [line for line in section.partition("\n## ")[0].splitlines() if line.startswith("|")]
    heading, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    documented = [row[heading.index(checker)] for row in rows]
    assert documented == ["yes" if about(each, complaints) else "no" for each in mistakes if each.code]
