"""Run with `lit examples/lit`, or copy it into a folder of tests beside your own passes.

FileCheck comes from the PATH, or else from pip's LLVM package.
"""

import os
import shlex
import sys
import sysconfig
import tempfile
from pathlib import Path

import lit.formats

config = globals()["config"]  # lit provides it
config.name = "opbuild-examples"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
config.test_exec_root = os.environ.get("LIT_OUTPUT") or tempfile.mkdtemp(prefix="opbuild-lit-")
config.substitutions.append(("%opt", f"{shlex.quote(sys.executable)} -m opbuild opt"))
config.environment["PATH"] += os.pathsep + str(Path(sysconfig.get_path("purelib"), "llvm", "bin"))
# So that --pass and --builders find the modules beside this folder.
config.environment["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
