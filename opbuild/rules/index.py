"""The rules of the index dialect."""

from opbuild._rules import audited

audited("index.casts", "index.castu")
