"""Text that an editor or a shell has changed is refused with its cause."""

import pytest

from opbuild import BuildError
from opbuild._files.parsing import parse_module
from opbuild._host import bindings


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            "module {}".encode("utf-16"),
            "a.mlir:1:1: unexpected character: the byte 0xff is not UTF-8, so save the file in that encoding",
        ),
        ("// é\r\nmodule\u00a0{}".encode("utf-8-sig"), "a.mlir:2:7: unexpected character U+00A0 NO-BREAK SPACE"),
        (b"module {}\n\x1a", "a.mlir:2:1: unexpected character U+001A"),
    ],
)
def test_an_unexpected_character_is_named(data, message):
    with pytest.raises(BuildError) as caught:
        parse_module(data, "a.mlir", bindings.new_context())
    assert str(caught.value) == message
