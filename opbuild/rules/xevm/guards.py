"""The guards of the xevm dialect."""

from __future__ import annotations

import os

from opbuild._dialect_types.guards import Demand, Values, guard_parameters
from opbuild.rules._parameters import TARGET, strings


def _exist(files: object, _: Values) -> bool:
    return (paths := strings(files)) is not None and all(map(os.path.exists, paths))


guard_parameters("#xevm.target", *TARGET, Demand("link_files", "a list of the paths of files that exist", _exist))
