"""Runs real mypy with the plugin."""

import os
from pathlib import Path

from tests.support import MAJOR, ROOT, python


def with_plugin(*paths):
    """All that `mypy --strict` prints. A plugin invalidates mypy's cache, so these runs share one of their own."""
    worker = os.environ.get("PYTEST_XDIST_WORKER", "main")
    cache = Path(os.environ.get("OPBUILD_TEST_CACHE", ROOT / ".mypy_cache")) / f"plugin-{MAJOR}-{worker}"
    config = paths[0].with_name("mypy.ini")
    config.write_text("[mypy]\nplugins = opbuild.mypy_plugin\n")
    flags = ("--strict", "--no-pretty", "--no-color-output", "--cache-dir", cache, "--config-file", config)
    search = {"MYPYPATH": f"{ROOT}{os.pathsep}{ROOT / 'stubs'}", "PYTHONPATH": ""}
    run = python("-m", "mypy", *flags, *paths, cwd=ROOT, env=search, timeout=280)
    assert run.returncode in (0, 1), run.stdout + run.stderr
    return run.stdout
