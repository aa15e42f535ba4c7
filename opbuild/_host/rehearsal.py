"""Tries hand-written C++ in a forked child first, where a crash or a hang harms nobody.

Guards refuse all that is known to crash MLIR, so the library does this only if OPBUILD_REHEARSE is `always`, to find
what else does. The commands, which own their process, do it for their input unless it is `never`.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import select
import signal
import warnings
from collections.abc import Callable

from opbuild._errors import BuildError, VerificationError

mode = os.environ.get("OPBUILD_REHEARSE", "").strip() or "listed"
if mode not in ("listed", "always", "never"):
    raise BuildError(f"OPBUILD_REHEARSE expects listed, always or never, got {mode!r}")

_CPU_SECONDS = 10
# A child that neither finishes nor computes is waiting for a thread that the fork left behind.
_IDLE_SECONDS = 0.5
_filter: list[object] = []


def is_due() -> bool:
    return mode == "always"


def rehearse(action: Callable[[], object], subject: str, seconds: float = _CPU_SECONDS) -> None:
    """Raise if the action would kill or hang the process. Any other outcome is left for the real run to report."""
    if mode == "never" or not hasattr(os, "fork"):
        return
    reader = writer = -1
    try:
        reader, writer = os.pipe()
        child = _fork()
        if child == 0:
            _perform(action, writer, seconds)
        os.close(writer)
        writer = -1
        output, status = _await(child, reader)
    except OSError as error:
        raise BuildError(f"{subject} is first tried in a child process, which failed: {error.strerror}") from None
    finally:
        for descriptor in (reader, writer):
            if descriptor >= 0:
                os.close(descriptor)
    if status is None or output.endswith(_FINISHED):
        return
    if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF:
        raise VerificationError(f"{subject} would hang MLIR, so the arguments are invalid")
    assertion = output.decode(errors="replace").strip().rpartition("Assertion ")[2][-300:]
    raise VerificationError(f"{subject} would crash MLIR, so the arguments are invalid. {assertion}".rstrip())


def _fork() -> int:
    """Python warns of a fork beside any thread, even a C library's, but the child takes none of Python's locks."""
    # Any change to the filters makes once-only warnings repeat, so this one is added only when it has been displaced.
    if not _filter or list(warnings.filters[:1]) != _filter:
        warnings.filterwarnings(
            "ignore", r".*multi-threaded, use of fork", DeprecationWarning, r"opbuild\._host\.rehearsal"
        )
        _filter[:] = warnings.filters[:1]
    # Python ignores an exception in its at-fork hooks, so an interrupt that came during one would be lost.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return os.fork()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


_FINISHED = b"\0finished"


def _perform(action: Callable[[], object], writer: int, seconds: float) -> None:
    try:
        import resource

        gc.disable()
        faulthandler.disable()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        os.dup2(writer, 2)
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        action()
    finally:
        os.write(writer, _FINISHED)
        os._exit(0)


def _await(child: int, reader: int) -> tuple[bytes, int | None]:
    """What the child wrote, and its wait status. The status is None if the child was stuck and had to be stopped."""
    output, ended = b"", False
    try:
        poller = select.poll()
        poller.register(reader)
        while not ended:
            if poller.poll(1000 * _IDLE_SECONDS):
                chunk = os.read(reader, 65536)
                output = (output + chunk)[-4096:]
                ended = not chunk or output.endswith(_FINISHED)
            elif _is_asleep(child):
                return output, None
    finally:
        if not ended:
            os.kill(child, signal.SIGKILL)
        try:
            status = os.waitpid(child, 0)[1]
        except ChildProcessError:  # The program ignores SIGCHLD, so the output alone must tell.
            status = 0
    return output, status


def _is_asleep(child: int) -> bool:
    try:
        with open(f"/proc/{child}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] == "S"
    except OSError:
        return True
