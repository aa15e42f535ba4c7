"""What the program imports, and the names that it gives to modules of builders."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterator

from opbuild._errors import Mismatch
from opbuild.lift._code import Group, Layout, Statement
from opbuild.lift._names import FROM_OPBUILD, Names

_PYTHON_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|#.*""")


class Imports:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._modules: dict[str, str] = {}

    def module(self, module: str) -> str:
        """The program's name for a module of builders."""
        if module not in self._modules:
            name = module.rpartition(".")[2]
            self._modules[module] = self._names.unique(name, f"{name}_ops")
        return self._modules[module]

    def enum(self, kind: type, home: str) -> str:
        """An enum's class, through the module at hand or else another that is imported."""
        for module in filter(None, (home, *self._modules)):
            for name in getattr(sys.modules[module], "__all__", ()):
                if getattr(sys.modules[module], name) is kind:
                    return f"{self.module(module)}.{name}"
        raise Mismatch("is of an enum that no module exports")

    def lines(self, code: str) -> Iterator[str]:
        """The imports of the names that the code uses."""
        words = set(re.findall(r"(?<![\w.])[A-Za-z_]\w*\b(?!=)", _PYTHON_STRING.sub("", code)))
        if "partial" in words:
            yield "from functools import partial\n"
        if "numpy" in words:
            yield "import numpy\n"
        yield "import opbuild"
        packages = defaultdict(list, opbuild=[name for name in FROM_OPBUILD if name in words])
        for module, name in sorted(self._modules.items()):
            package, _, last = module.rpartition(".")
            if name in words:
                packages[package].append(name if name == last else f"{last} as {name}")
        for package, members in packages.items():
            line = f"from {package} import {', '.join(members)}" if package else f"import {', '.join(members)}"
            if len(line) <= 120 or not package:
                yield line
            else:
                yield from Layout().lines([Statement(Group(f"from {package} import (", members, ")"))])
