"""All that generated code of format 3 runs. Users keep such code, so these names keep their meaning for good.

`typing` has the names that only its annotations use, and each other module a dialect's hand-written functions.
"""

from __future__ import annotations

from typing import Any

from opbuild import Preset, Set, Unset
from opbuild._api.builder import Builder
from opbuild._api.view import ValueView, View
from opbuild._build.operation import build
from opbuild._codecs.enums import Enum, Flag
from opbuild._dialect_types.classes import AttributeView, DefinitionBuilder, TypeView
from opbuild._dialect_types.definition import Definition
from opbuild._ops.fields import AttributeField, Constraint, OperandField, RegionField, ResultField, SuccessorField
from opbuild._ops.spec import Spec
from opbuild._ops.values import Region

EMPTY_REGION = Region()
# The `build` methods of ops' builders, and of those of types and attributes. Each builder declares their static type.
BUILD_OP: Any = Builder._build
BUILD_DEFINITION: Any = DefinitionBuilder._build

__all__ = [
    "BUILD_DEFINITION", "BUILD_OP", "EMPTY_REGION", "AttributeField", "AttributeView", "Builder", "Constraint",
    "Definition", "DefinitionBuilder", "Enum", "Flag", "OperandField", "Preset", "RegionField", "ResultField", "Set",
    "Spec", "SuccessorField", "TypeView", "Unset", "ValueView", "View", "build",
]  # fmt: skip
