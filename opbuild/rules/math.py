"""The rules of the math dialect."""

from opbuild._rules import audited

audited("math.is*")
