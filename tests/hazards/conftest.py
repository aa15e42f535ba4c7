"""Runs each test of this folder in a fork, under a cap on memory and time, so that a crash fails only that test."""

import faulthandler
import inspect
import os
import resource
import signal
import tempfile
import traceback
import warnings

import pytest

MEMORY_BYTES = 3 << 30
CPU_SECONDS = 30
WALL_SECONDS = 240


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(pyfuncitem.obj).parameters}
    with tempfile.TemporaryFile("w+") as report, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of forking beside other tests' threads
        if (child := os.fork()) == 0:
            try:
                faulthandler.enable(report)
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
                resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS + 1))
                signal.alarm(WALL_SECONDS)
                pyfuncitem.obj(**arguments)
                os._exit(0)
            finally:
                traceback.print_exc(limit=-8, file=report)
                report.flush()
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        report.seek(0)
        if code:
            pytest.fail(f"{signal.Signals(-code).name if code < 0 else 'failed'}\n{report.read()}", pytrace=False)
    return True
