"""What the host's processor offers, and the tiles that suit it."""

from __future__ import annotations

import platform
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple


class Target(NamedTuple):
    """A tile of sums is `rows` by `vectors` vectors, and must leave a few registers free."""

    vector_bytes: int
    rows: int
    vectors: int


TARGETS = {
    "avx512f": Target(64, 6, 4),
    "avx": Target(32, 6, 2),
    "neon": Target(16, 6, 4),
    "sse": Target(16, 4, 2),
}


@cache
def features() -> list[str]:
    """Those of an x86 processor. Where the system doesn't list them, what every one since 2011 has."""
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="ascii", errors="replace") as lines:
        return next((line for line in lines if line.startswith("flags")), "").split()
    return ["avx"]


def host() -> Target:
    if platform.machine().lower() in ("aarch64", "arm64"):
        return TARGETS["neon"]
    return next((target for name, target in TARGETS.items() if name in features()), TARGETS["sse"])
