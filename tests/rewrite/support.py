"""Modules from text, for the tests of passes."""

import opbuild
from opbuild import ir
from opbuild._host import bindings
from tests.support import assert_ir


def parse(text):
    context = bindings.new_context()
    context.allow_unregistered_dialects = True
    return ir.Module.parse(text, context)


def function(body):
    """The text of a function of two i32, %x and %y, that returns one."""
    return f"func.func @f(%x: i32, %y: i32) -> i32 {{\n{body}\n}}"


CHAIN = function("""
    %a = arith.addi %x, %y : i32 loc("here":7:1)
    %b = arith.muli %a, %a : i32
    return %b : i32""")
SUBTRACTS = "%a = arith.subi %x, %y : i32\n %b = arith.muli %a, %a : i32\n return %b : i32"


def assert_body(module, body):
    module.operation.verify()
    assert_ir(module, function(body))


def first(root, kind):
    return next(opbuild.walk(root, kind))


def names(root):
    return [each.operation.name for each in opbuild.walk(root)]
