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
def host() -> Target:
    if platform.machine().lower() in ("aarch64", "arm64"):
        return TARGETS["neon"]
    # Where the system doesn't list them, assume what every x86 processor since 2011 has.
    features = ["avx"]
    with suppress(OSError), Path("/proc/cpuinfo").open(encoding="ascii", errors="replace") as lines:
        features = next((line for line in lines if line.startswith("flags")), "").split()
    return next((target for name, target in TARGETS.items() if name in features), TARGETS["sse"])
