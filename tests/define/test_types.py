"""Types and attributes that are Python classes."""

import copy
import pickle

import pytest

import opbuild
from opbuild import F32, BuildError, VerificationError, ir, types
from tests.define import kit as k

TEXTS = {
    "!pykit.token": k.Token,
    "!pykit.residue<7>": lambda: k.Residue(7),
    "!pykit.pack<>": lambda: k.Pack([]),
    "!pykit.pack<f32, !pykit.pack<i1>>": lambda: k.Pack([F32, k.Pack([types.i1()]).type]),
    "#pykit.layout<[], !pykit.residue<2>>": lambda: k.Layout([], k.Residue(2)),
    '#pykit.layout<[1, -2], !pykit.residue<2>, label = "a\\22>", rounding = down>': lambda: k.Layout(
        (1, -2), k.Residue(2).type, 'a">', k.Rounding.DOWN
    ),
    "#pykit.options<>": k.Options,
    "#pykit.options<fast = true, access = read|write>": lambda: k.Options(True, k.Access.READ | k.Access.WRITE),
    "#pykit.options<access = none>": lambda: k.Options(access=k.Access(0)),
}


@pytest.mark.parametrize("text", TEXTS)
def test_an_instance_is_written_and_read_back(text):
    with opbuild.module(dialects=[k.kit]):
        instance = TEXTS[text]()
        made = instance.type if text[0] == "!" else instance.attribute
        assert made == (ir.Type if text[0] == "!" else ir.Attribute).parse(text)
        assert opbuild.view(made) == instance == type(instance).read(made) and hash(opbuild.view(made)) == hash(
            instance
        )


def test_an_instance_needs_no_context_and_serves_any():
    seven = k.Residue(7)
    assert (repr(seven), seven.modulus, seven == k.Residue(5)) == ("Residue(modulus=7)", 7, False)
    for _ in range(2):
        with opbuild.module(dialects=[k.kit]) as module:
            assert seven.type.context is module.context
            match opbuild.view(seven.type):
                case k.Residue(modulus):
                    assert modulus == 7
                case _:
                    pytest.fail("it didn't match")
    with pytest.raises(BuildError, match=r"^!pykit.residue: needs an active Context"):
        seven.type  # noqa: B018


def test_refusals():
    with pytest.raises(BuildError, match=r"^!pykit.residue: modulus expects an integer"):
        k.Residue("7")
    with pytest.raises(VerificationError, match=r"^!pykit.residue: modulus must be positive, got 0"):
        k.Residue(0)
    with pytest.raises(BuildError, match=r"^#pykit.layout: ring expects a Residue, got Token"):
        k.Layout([], k.Token())
    with opbuild.module(dialects=[k.kit]), pytest.raises(BuildError, match=r"^Residue.read expects a !pykit.residue"):
        k.Residue.read(k.Token().type)


def test_an_instance_can_be_copied_and_pickled():
    layout = k.Layout([1, 2], k.Residue(2), rounding=k.Rounding.DOWN)
    with opbuild.module(dialects=[k.kit]):
        read = opbuild.view(layout.attribute)
    assert copy.copy(read) == copy.deepcopy(read) == pickle.loads(pickle.dumps(read)) == layout
