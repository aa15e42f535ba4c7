"""The guards of the rocdl dialect."""

from __future__ import annotations

import re

from opbuild._dialect_types.guards import Demand, Values, guard_parameters
from opbuild._host import bindings
from opbuild._ops.draft import Draft
from opbuild._ops.rules import checks
from opbuild.rules._guards import mistyped
from opbuild.rules._parameters import TARGET, strings


@checks("rocdl.permlane16.swap", "rocdl.permlane32.swap")
def _result_is_a_pair(draft: Draft) -> None:
    for result in draft.types("res"):
        if not re.match(r'!llvm\.struct<("[^"]*", )?(packed )?\(i32, i32\b', str(result)):
            raise mistyped(draft, "res", "a struct of two i32", result)


def _is_abi(abi: str, _: Values) -> bool:
    return abi in ("400", "500", "600") or bindings.version()[0] == 19


guard_parameters(
    "#rocdl.target",
    *TARGET,
    Demand("abi", '"400", "500" or "600"', _is_abi),
    Demand("link", "a list of str", lambda link, _: strings(link) is not None),
)
