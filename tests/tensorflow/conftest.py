import pytest

from opbuild import tensorflow
from tests.tensorflow import graphs


@pytest.fixture
def graph():
    with tensorflow.graph() as module:
        yield module


@pytest.fixture(scope="session")
def kinds(tmp_path_factory):
    return graphs.kinds(tmp_path_factory.mktemp("kinds"))
