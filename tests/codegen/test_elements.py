"""What a checker is told of an operand's elements refuses nothing that the runtime takes."""

from itertools import product

import opbuild
from opbuild import ir
from opbuild._ops.constraints import holds
from opbuild.codegen import scalars, store
from tests.support import ROOT

FORMS = [
    "{}",
    *(f"{kind}<{shape}{{}}>" for kind in scalars.SHAPED for shape in ("4x", "[4]x", "8x", "4x4x", "4x4x4x4x")),
]


def test_no_bound_leaves_out_an_element_that_its_constraint_allows():
    dialects = [store.loads(path.read_text(encoding="utf-8")) for path in (ROOT / "dialects/schemas/22").glob("*.json")]
    constraints = {operand.constraint for dialect in dialects for op in dialect.ops for operand in op.operands}
    bounded = {each: words for each in constraints if (words := scalars.bound(each))}
    forms = [form for form in FORMS if "[" not in form or form.startswith("vector")]
    with opbuild.module():
        for (kind, members), form in product(scalars.SCALARS.items(), forms):
            for scalar in members:
                type = ir.Type.parse(form.format(scalar))
                refusing = (each for each, words in bounded.items() if {kind.title(), scalar.upper()}.isdisjoint(words))
                assert [each.summary for each in refusing if holds(each.predicate, type) is not False] == [], type
    assert len(bounded) > 100
