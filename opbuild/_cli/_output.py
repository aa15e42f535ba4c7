"""Where a command's result goes."""

from __future__ import annotations

import errno
import os
import sys

from opbuild._files import writing


def write(data: bytes, path: str = "-") -> None:
    """To a file, whole or not at all, or to the standard output, whose failure `main` reports."""
    if path != "-":
        writing.write(path, data)
        return
    if sys.stdout is None:
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    sys.stdout.flush()
    rest = memoryview(data)
    while rest:
        # Under `python -u` the stream is raw, and takes only as much as fits.
        rest = rest[sys.stdout.buffer.write(rest) :]
