"""Writes users' files, with clear errors and no half-written result."""

from __future__ import annotations

import errno
import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, TypeAlias

from opbuild._errors import BuildError, describe

Writer: TypeAlias = Callable[[BinaryIO], object]

_MAX_LINKS = 40
_ACCESS_LIST = "system.posix_acl_access"


def write(path: str | os.PathLike[str], content: bytes | Writer) -> None:
    """Replace a file atomically, with bytes or with what a function writes to a stream.

    A symbolic link is followed, and the text is never readable by more users than an existing file was.
    """
    if not isinstance(path, str | os.PathLike):
        raise BuildError(f"can't write to {describe(path)}, which is not a path")
    writer = content if callable(content) else lambda stream: stream.write(content)
    try:
        target = _resolve(os.fsdecode(path))
        if isinstance(target, int):
            _write_in_turn(target, writer)
        elif os.path.exists(target) and not os.path.isfile(target):
            # A device or a pipe must be written to, not replaced; a folder gives the right error here.
            with open(target, "ab") as stream:
                writer(stream)
        else:
            _replace(target, writer)
    except (OSError, ValueError) as error:
        raise BuildError(f"can't write {os.fspath(path)}: {getattr(error, 'strerror', None) or error}") from None


def _resolve(path: str) -> str | int:
    """The file at the end of a path's links, or the descriptor of this process that it names, as /dev/stdout does."""
    for _ in range(_MAX_LINKS):
        folder, name = os.path.split(path)
        if name in ("", os.curdir, os.pardir):
            raise ValueError("that is not the name of a file")
        folder = os.path.realpath(folder, strict=True)
        if re.fullmatch(rf"(/dev|/proc/{os.getpid()}(/task/\d+)?)/fd/\d{{1,9}}", path := os.path.join(folder, name)):
            return int(name)
        if not os.path.islink(path):
            return path
        path = os.path.join(folder, os.readlink(path))
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _write_in_turn(descriptor: int, writer: Writer) -> None:
    """Write after what has been printed. Opening the path instead would give the file a second position."""
    for printed in (sys.__stdout__, sys.stdout, sys.__stderr__, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            if printed is not None and os.path.sameopenfile(printed.fileno(), descriptor):
                printed.flush()
    with open(descriptor, "wb", closefd=False) as stream:
        writer(stream)


def _replace(target: str, writer: Writer) -> None:
    if exists := os.path.exists(target):
        os.close(os.open(target, os.O_WRONLY))  # A rename would ignore that the file is read-only.
    scratch = os.path.join(os.path.dirname(target), f".opbuild-{os.urandom(8).hex()}")
    try:
        with open(scratch, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if exists else 0o666)) as stream:
            writer(stream)
        if exists:
            _copy_access(target, scratch)
        os.replace(scratch, target)
    finally:
        with suppress(OSError):
            os.unlink(scratch)


def _copy_access(target: str, scratch: str) -> None:
    """Give the scratch file the target's owners and permissions, as far as this user may."""
    wanted = os.stat(target)
    mode = stat.S_IMODE(wanted.st_mode)
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(scratch, -1, wanted.st_gid)
            os.chown(scratch, wanted.st_uid, -1)
    if sys.platform == "linux":
        # The folder may have given it an access list that the target doesn't have.
        with suppress(OSError):
            os.removexattr(scratch, _ACCESS_LIST)
    if os.stat(scratch).st_gid != wanted.st_gid:
        # Its group is another, and gets no more than everyone does.
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    elif sys.platform == "linux":
        with suppress(OSError):
            os.setxattr(scratch, _ACCESS_LIST, os.getxattr(target, _ACCESS_LIST))
    os.chmod(scratch, mode)
