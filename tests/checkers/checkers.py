"""Runs each type checker with its default rules, and gives its errors in one form."""

import json
import re
import shutil
import sys

from tests.support import ROOT, Complaint, mypy, python


def search_path(folder):
    """A folder that is laid out as the wheel is, whether or not opbuild is installed."""
    site = folder.parent / f"{folder.name}-site"
    if not site.exists():
        shutil.copytree(ROOT / "opbuild", site / "opbuild", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(ROOT / "stubs" / "mlir", site / "mlir-stubs")
    return str(site)


def run(folder, *command):
    result = python("-m", *command, cwd=folder, env={"PYTHONPATH": ""}, timeout=280)
    assert result.returncode in (0, 1) and result.stdout, result.stdout + result.stderr
    return result.stdout


def basedpyright(files, folder):
    # "standard" is Pyright's default, and so Pylance's. basedpyright's own adds rules of style.
    settings = {"typeCheckingMode": "standard", "extraPaths": [search_path(folder)]}
    (folder / "pyrightconfig.json").write_text(json.dumps(settings))
    report = json.loads(run(folder, "basedpyright", "--outputjson", "--pythonpath", sys.executable, *files))
    return [
        Complaint(each["file"].rpartition("/")[2], each["range"]["start"]["line"] + 1, each["rule"], each["message"])
        for each in report["generalDiagnostics"]
        if each["severity"] == "error"
    ]


def ty(files, folder):
    options = ("--python", sys.executable, "--extra-search-path", search_path(folder), "--output-format", "concise")
    found = re.findall(r"^(.+?):(\d+):\d+: error\[(.+?)\] (.*)", run(folder, "ty", "check", *options, *files), re.M)
    return [Complaint(file, int(line), code, message) for file, line, code, message in found]


def pyrefly(files, folder):
    (folder / "pyrefly.toml").write_text(f"search-path = {json.dumps([search_path(folder)])}\n")
    options = ("--python-interpreter-path", sys.executable, "--output-format", "json")
    report = json.loads(run(folder, "pyrefly", "check", *options, *files))
    return [Complaint(each["path"], each["line"], each["name"], each["description"]) for each in report["errors"]]


CHECKERS = {
    "mypy": lambda files, folder: mypy(*files, cwd=folder),
    "basedpyright": basedpyright,
    "ty": ty,
    "pyrefly": pyrefly,
}
