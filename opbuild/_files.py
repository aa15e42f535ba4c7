"""Reads and writes users' files, with clear errors and no half-written result."""

from __future__ import annotations

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from opbuild._errors import BuildError, describe


def write(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file atomically. A symbolic link is followed, and an existing file's permissions are kept."""
    if not isinstance(path, str | os.PathLike):
        raise BuildError(f"can't write to {describe(path)}, which is not a path")
    try:
        if str(path).startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path)):
            # A stream, a device or a pipe must be written to, not replaced; a folder gives the right error here.
            with open(path, "ab") as stream:
                stream.write(data)
            return
        target = Path(os.path.realpath(path))
        scratch = target.with_name(f".opbuild-{secrets.token_hex(8)}")
        try:
            scratch.write_bytes(data)
            if target.exists():
                os.close(os.open(target, os.O_WRONLY))  # A rename would ignore that the file is read-only.
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            with suppress(OSError):
                scratch.unlink()
    except (OSError, ValueError) as error:
        raise BuildError(f"can't write {os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from None
