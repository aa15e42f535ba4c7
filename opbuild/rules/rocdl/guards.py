"""The guards of the rocdl dialect."""

from __future__ import annotations

import re

from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import mistyped


@checks("rocdl.permlane16.swap", "rocdl.permlane32.swap")
def _result_is_a_pair(draft: Draft) -> None:
    for result in draft.types("res"):
        if not re.match(r'!llvm\.struct<("[^"]*", )?(packed )?\(i32, i32\b', str(result)):
            raise mistyped(draft, "res", "a struct of two i32", result)
