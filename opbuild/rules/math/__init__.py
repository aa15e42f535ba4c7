"""The rules of the math dialect."""

from opbuild._ops.rules import checks
from opbuild.rules._shapes import check_scalable

checks("math.*")(check_scalable)
