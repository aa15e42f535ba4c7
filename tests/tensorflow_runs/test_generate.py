"""`opbuild generate --tensorflow`, from the registry and from files."""

import importlib
import sys

import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.framework.op_def_pb2 import OpList

from opbuild import BuildError
from opbuild.codegen import opdef, store
from opbuild.tensorflow import _dtypes, graph, ops, to_graph_def
from tests.support import ROOT, mypy, python
from tests.tensorflow import graphs
from tests.tensorflow_runs import samples

KINDS = graphs.HERE / "kinds.pbtxt"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    done = python("-m", "opbuild", "generate", "--tensorflow", "-o", "all_tf", cwd=folder, timeout=280)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def all_ops(folder):
    sys.path.insert(0, str(folder))
    yield importlib.import_module("all_tf.ops")
    sys.path.remove(str(folder))


def test_every_public_op_is_generated(all_ops):
    generated = {view._spec.name.removeprefix("tfg.") for view in samples.views(all_ops)}
    assert generated >= {name for name in dir(tf.raw_ops) if name[0].isupper()}
    assert set(ops.__all__) <= set(all_ops.__all__)


def test_the_full_set_passes_mypy(folder):
    assert mypy("all_tf", cwd=folder) == []


def test_every_op_builds_and_has_the_outputs_that_tensorflow_gives_it(all_ops):
    views, compared = samples.views(all_ops), 0
    for view in views:
        with graph() as module:
            node = samples.sample(view, all_ops.variable_v2)
        graph_def = to_graph_def(module)
        graph_def.versions.producer = 0  # which admits deprecated ops
        try:
            with tf.Graph().as_default() as imported:
                tf.import_graph_def(graph_def, name="")
        except (ValueError, tf.errors.OpError) as error:
            # Only an op's own shape function may object to the sample's arbitrary values.
            assert "with input shapes" in str(error), error
            continue
        ours = [_dtypes.NUMBERS[_dtypes.element_of(result.type)] for result in list(node.operation.results)[:-1]]
        assert ours == [output.dtype.as_datatype_enum for output in imported.get_operation_by_name(node.name).outputs]
        compared += 1
    assert compared > 0.9 * len(views)


@pytest.mark.skipif(not tf.__version__.startswith("2.22."), reason="the common ops follow TensorFlow 2.22")
def test_the_stored_schema_is_the_registry_s():
    stored = store.loads((ROOT / "dialects" / "tensorflow" / "tfg.json").read_text())
    assert set(stored.ops) <= set(opdef.read(None).ops)


def test_text_and_binary_files_give_the_same(tmp_path):
    text = KINDS.read_text()
    (tmp_path / "binary").write_bytes(text_format.Parse(text, OpList()).SerializeToString())
    (tmp_path / "windows").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert store.dumps(opdef.read(KINDS)) == KINDS.with_suffix(".json").read_text()
    assert opdef.generate(tmp_path / "binary") == opdef.generate(tmp_path / "windows") == opdef.generate(KINDS)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "can't read"),
        (b"", "there are no public ops"),
        (b"\xff\xfe\0junk", "is not an OpList"),
        (b'op { nmae: "A" }', "is not an OpList, in binary or in text form: 1:6"),
        (b'op { name: "A" } op { name: "A" }', "defines the op A twice"),
        (b'op { name: "a b" }', "is not a name that TensorFlow allows"),
        (b'op { name: "A" attr { name: "a" type: "map" } }', "A: a is of the type 'map'"),
        (b'op { name: "A" attr { name: "a\\n" type: "int" } }', "is not a valid name"),
        (b'op { name: "A" input_arg { name: "x" type_attr: "T" } }', "A: x refers to 'T'"),
        (b'op { name: "A" input_arg { name: "x" } }', "A: x needs just one of"),
    ],
)
def test_bad_files(tmp_path, content, message):
    if content is not None:
        (tmp_path / "ops").write_bytes(content)
    with pytest.raises(BuildError, match=message):
        opdef.generate(tmp_path / "ops")
