"""Runs a command in a child process, so that an abort in one of upstream's passes ends in one line of explanation."""

from __future__ import annotations

import os
import re
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

_CRASHES = ("SIGABRT", "SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP")
_REASON = re.compile(r"Assertion .*|LLVM ERROR: .*|^.*(?=\nUNREACHABLE executed)", re.MULTILINE)

# While a step runs, this has its label on the first line, and then what C++ has written to the standard error.
_logs: list[IO[bytes]] = []


def supervised(command: Callable[[], int]) -> int:
    """Only for a process that has no threads yet. It returns in both processes, and each should then exit."""
    if not hasattr(os, "fork") or sys.stderr is None:
        return command()
    with tempfile.TemporaryFile(buffering=0) as log:
        if (child := os.fork()) == 0:
            _logs.append(log)
            # Python's own messages go straight out, whatever `step` does with the descriptor.
            sys.stderr = open(os.dup(2), "w", 1, sys.stderr.encoding, "backslashreplace")  # noqa: SIM115  # for good
            return command()
        # `kill` and `timeout` know only this process, but a terminal interrupts both.
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda number, frame: os.kill(child, number))
        if os.isatty(2):
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status >= 0:
            return status
        if (name := signal.Signals(-status).name) not in _CRASHES:
            return 128 - status
        log.seek(0)
        label, _, output = log.read().decode(errors="replace").partition("\n")
    reason = "".join(_REASON.findall(output)[-1:])[:300]
    print(f"error: {label or 'the command'} crashed MLIR ({name}){': ' * bool(reason)}{reason}", file=sys.stderr)
    return 1


@contextmanager
def step(label: str) -> Iterator[None]:
    """Hold back what C++ writes to the standard error until it is known not to be a crash's last words."""
    if not _logs:
        yield
        return
    log, real = _logs[0], os.dup(2)
    log.write(" ".join(label.split()).encode(errors="replace") + b"\n")
    os.dup2(log.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(real, 2)
        os.close(real)
        log.seek(0)
        output = log.read().partition(b"\n")[2]
        log.seek(0)
        log.truncate()
        sys.stderr.write(output.decode(errors="replace"))
