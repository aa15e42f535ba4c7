"""Sizes that are known only at run time."""

from typing import Final

DYNAMIC: Final = -(2**63)
