"""The guards of the math dialect."""

from opbuild._ops.rules import checks
from opbuild.rules._elementwise import check_has_boolean_twin

checks("math.is*")(check_has_boolean_twin)
