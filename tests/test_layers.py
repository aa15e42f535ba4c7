"""Imports run one way, those for type checkers too. docs/architecture.md has the same layers."""

import ast
from functools import cache
from graphlib import TopologicalSorter

from tests.support import ROOT, python

# From the bottom. A module may import those of its own layer, and of the layers below.
LAYERS = [
    "_errors _cache _files.writing _attr_type _index _renames _shapes",
    "_host",
    "_static _codecs",
    "_ops _static.parameters",
    "_queries _dialect_types",
    "_build",
    "_api _files types attributes",
    "rules _format1 _format2 _format3",
    "dialects",
    "analysis arrays define interfaces jit lift rewrite tensorflow codegen _plugin mypy_plugin _cli __main__",
]
LEVELS = {f"opbuild.{name}": level for level, names in enumerate(LAYERS) for name in names.split()}


@cache
def modules():
    paths = sorted((ROOT / "opbuild").rglob("*.py"))
    return {".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path for path in paths}


def graph():
    """What each module imports of opbuild's own. The top package only names the others, and loads them on demand."""
    edges = {module: set() for module in modules() if module != "opbuild"}
    for module, name in imports():
        while name and name not in modules():
            name = name.rpartition(".")[0]
        if module in edges and name in edges and name != module:
            edges[module].add(name)
    return edges


def level(module):
    return LEVELS[module if module in LEVELS else ".".join(module.split(".")[:2])]


def imports():
    """Each module of the package, with each name that it imports."""
    for module, path in modules().items():
        source = path.read_text(encoding="utf-8")
        # A generated module has all its imports at the top, and is long.
        for node in ast.walk(ast.parse(source.partition("\n_OPBUILD_FORMAT =")[0])):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def test_no_layer_imports_one_above_it():
    assert [(module, each) for module, used in graph().items() for each in used if level(each) > level(module)] == []


def test_no_modules_import_each_other():
    edges = graph()
    assert len(list(TopologicalSorter(edges).static_order())) == len(edges)


def test_one_module_imports_the_bindings():
    hosts = ("mlir", "iree", "torch_mlir", "jaxlib")
    assert {module for module, imported in imports() if imported.partition(".")[0] in hosts} == {
        "opbuild._host.bindings"
    }


def test_building_loads_no_generator_and_needs_no_numpy():
    program = """
import sys
sys.modules['numpy'] = None
import opbuild
from opbuild.dialects import arith, tensor
with opbuild.module():
    opbuild.function(name="f")(lambda: tensor.rank(arith.constant([[1.0, 2.0]])))
print([name for name in sys.modules if name.startswith("opbuild.codegen")])
"""
    run = python("-c", program)
    assert run.stdout == "[]\n", run.stderr


def test_the_generator_needs_no_bindings():
    program = (
        "import sys, opbuild._cli.generate, opbuild.codegen.package; print('opbuild._host.bindings' in sys.modules)"
    )
    run = python("-c", program)
    assert run.stdout == "False\n", run.stderr
