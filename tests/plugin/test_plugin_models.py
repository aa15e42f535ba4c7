"""What the plugin makes of whole models: how much it follows, which mistakes it catches, and no false alarms."""

import ast
import re
import runpy
from pathlib import Path

import pytest

from tests.plugin.support import revealed_sizes, slices_by_values, with_plugin
from tests.support import ROOT

pytestmark = slices_by_values

GPT2 = (ROOT / "examples" / "gpt2.py").read_text()
MODELS = Path(__file__).with_name("models.py")

# A part of the example, and the mistake that takes its place.
PLANTED = {
    "mean_axis": ("x - arrays.mean(x, axis=-1, keepdims=True)", "x - arrays.mean(x, axis=2, keepdims=True)"),
    "mean_drops_axis": ("centred**2, axis=-1, keepdims=True", "centred**2, axis=-1"),
    "concat_axis": ("qkv[1:]], axis=2", "qkv[1:]], axis=1"),
    "stack_axis": ("arrays.stack(caches)", "arrays.stack(caches, axis=2)"),
    "take_axis": ("ids, axis=0", "ids, axis=1"),
    "split_heads": ("[seq, 3, 12, 64]", "[seq, 3, 12, 32]"),
    "split_order": ("[seq, 3, 12, 64]", "[seq, 12, 3, 64]"),
    "merge_rows": ("[seq, -1]", "[past, 768]"),
    "transpose_heads": ("[1, 2, 0, 3]", "[1, 0, 2, 3]"),
    "transpose_values": ("@ cache[1]", "@ arrays.permute_dims(cache[1], [0, 2, 1])"),
    "slice_cache": ("qkv[1:]]", "qkv[2:]]"),
    "slice_positions": ("[past : past + seq]", "[: past + seq]"),
    "slice_end": ("[past : past + seq]", "[past:seq]"),
    "subscripts_swapped": ("hsd,htd->hst", "hsd,htd->hts"),
    "subscripts_summed": ("hsd,htd->hst", "hsd,hdt->hst"),
    "subscripts_logits": ("sw,vw->sv", "sw,wv->sv"),
    "mask_square": ("arrays.arange(past + seq, I64)", "arrays.arange(seq, I64)"),
    "mask_axis": ("positions[past:, None]", "positions[None, past:]"),
    "weight_transposed": ("Tensor[F32, Width, Hidden]", "Tensor[F32, Hidden, Width]"),
    "weight_bias": ("Tensor[F32, Hidden])", "Tensor[F32, Width])"),
    "weight_generic": ("Tensor[F32, Hidden, Width]", "Tensor[F32, Width, Width]"),
    "cache_not_extended": ('f"{name}.c_proj"), cache', 'f"{name}.c_proj"), old'),
    "cache_only_new": ("@ cache[1]", "@ qkv[2]"),
    "cache_length_axis": ("arrays.sizes(old)[2]", "arrays.sizes(old)[1]"),
}
# The same for the other models.
OTHERS = {
    "window": ("[batch, 8, 8, 6]", "[batch, 9, 8, 6]"),
    "channels": ("(0, 2, 3, 1)", "(0, 2, 1, 3)"),
    "odd_pool": ("active, 0.0))", "active, 0.0)[:, 1:])"),
    "padding": ("[:, None, None, :]", "[:, None, :]"),
    "gate": ("layer = Gated(both, down)", "layer = Gated(both, down[1:])"),
    "groups": ("[batch, groups * 3, -1, head]", "[batch, groups, -1, head]"),
    "rotary": ("x[..., half:]", "x[..., 1:]"),
    "shifted": ("out[1:] = a[:-1]", "out[1:] = a"),
    "constant": ("lanes[1, 2]", "lanes[2, 1]"),
}


def revealing(source):
    """Before each statement, a `reveal_type` of every value that it computes."""
    tree = ast.parse(source)
    for holder in [each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef | ast.For)]:
        if getattr(holder, "name", "") not in ("build", "weight"):
            holder.body = [each for statement in holder.body for each in (*reveals(statement), statement)]
    return ast.unparse(tree).replace("from typing import", "from typing import reveal_type,")


def reveals(statement):
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Return):
        for each in ast.walk(statement.value):
            is_computed = isinstance(each, ast.Call | ast.BinOp | ast.Subscript)
            if is_computed and not re.match(r"(Tensor|Literal)\[", ast.unparse(each)):
                yield ast.parse(f"reveal_type({ast.unparse(each)})").body[0]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """By file: each message's severity and text."""
    folder, models = tmp_path_factory.mktemp("models"), MODELS.read_text()
    texts = {"gpt2": GPT2, "revealed": revealing(GPT2), "models": models}
    for source, mistakes in ((GPT2, PLANTED), (models, OTHERS)):
        for name, (right, wrong) in mistakes.items():
            assert source.count(right) == 1, name
            texts[name] = source.replace(right, wrong)
    for name, text in texts.items():
        (folder / f"{name}.py").write_text(text)
    found = re.findall(r"(\w+)\.py:\d+: (error|note): (.*)", with_plugin(*sorted(folder.glob("*.py"))))
    return {name: [(severity, text) for file, severity, text in found if file == name] for name in texts}


def test_there_are_no_false_alarms(reports):
    assert reports["gpt2"] == reports["models"] == []
    runpy.run_path(str(MODELS), run_name="__main__")


def test_nearly_every_value_has_a_full_shape(reports):
    values = [text for _, text in reports["revealed"] if re.search(r'"(Any"|(\w+\.)*(Value|Tensor)\[)', text)]
    names = dict.fromkeys(re.findall(r"(\w+) = (?:NewType|TypeVar)", GPT2), 1)
    shapes = [revealed_sizes(text, **names) for text in values if "IndexType" not in text]
    full = [shape for shape in shapes if shape is not None and None not in shape]
    print(f"{len(full)} of {len(shapes)}")
    assert len(shapes) > 50 and len(full) >= 0.9 * len(shapes)


@pytest.mark.parametrize("name", PLANTED | OTHERS)
def test_a_planted_mistake_is_caught(name, reports):
    assert any(re.search(r"\[(opbuild-shape|arg-type|return-value|misc)\]$", text) for _, text in reports[name])
