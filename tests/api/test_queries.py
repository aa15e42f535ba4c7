"""Users, captured values, effects and symbols; moving an op, and replacing some uses."""

import gc
import importlib
import itertools

import pytest

import opbuild
from opbuild import BuildError, ir, rewrite
from opbuild._host import bindings, watching
from opbuild._queries import symbols
from opbuild.dialects import arith, func, memref, scf
from tests.rewrite.support import first, names, parse
from tests.support import generic

LOOP = """func.func @f(%x: i32, %n: index, %m: memref<i32>) -> i32 {
  %a = arith.addi %x, %x : i32
  %r = scf.for %i = %n to %n step %n iter_args(%total = %x) -> i32 {
    %invariant = arith.muli %a, %x : i32
    %next = arith.subi %total, %invariant : i32
    scf.yield %next : i32
  }
  memref.store %a, %m[] : memref<i32>
  return %r : i32
}"""
SYMBOLS = """
func.func @f() { return }
func.func @"odd name"() attributes {my.links = [{to = @inner::@f}], my.text = "@f"} { call @f() : () -> ()\n return }
module @inner { func.func @f() { call @f() : () -> ()\n return } }"""


def named(views):
    return [each.operation.name for each in views]


def test_users_captured_values_and_effects():
    module = parse(LOOP)
    total, loop = first(module, arith.AddIOperation), first(module, scf.ForOperation)
    assert named(opbuild.users(total.lhs)) == ["arith.addi", "arith.muli", "scf.for"]
    assert named(opbuild.users(total)) == ["arith.muli", "memref.store"]
    assert (opbuild.captured(loop), opbuild.captured(total)) == ([total.result, total.lhs], [])
    kinds = (arith.AddIOperation, scf.ForOperation, memref.StoreOperation, func.FuncOperation)
    assert [opbuild.is_pure(first(module, kind)) for kind in kinds] == [True, False, False, False]


def test_symbols_are_found_in_the_nearest_table():
    module = parse(SYMBOLS)
    outer, odd, inner = opbuild.walk(module, func.FuncOperation)
    outer_call, inner_call = opbuild.walk(module, func.CallOperation)
    assert [opbuild.lookup(module, name) for name in ("f", "odd name", ["inner", "f"], "g")] == [
        outer,
        odd,
        inner,
        None,
    ]
    assert (opbuild.lookup(outer_call, "f"), opbuild.lookup(inner_call, "f")) == (outer, inner)
    assert (opbuild.symbol_users(outer), opbuild.symbol_users(inner)) == ([outer_call], [odd, inner_call])
    assert (opbuild.symbol_users(opbuild.lookup(module, "inner")), opbuild.symbol_users(odd)) == ([odd], [])
    with pytest.raises(BuildError, match=r"expects a symbol, got func\.call"):
        opbuild.symbol_users(outer_call)


def test_an_op_moves_where_its_values_allow():
    module = parse(LOOP)
    rewrite.move(first(module, arith.MulIOperation), before=first(module, scf.ForOperation))
    rewrite.move(first(module, memref.StoreOperation), after=first(module, arith.AddIOperation))
    assert names(module)[2:6] == ["arith.addi", "memref.store", "arith.muli", "scf.for"]
    assert module.operation.verify()


@pytest.mark.parametrize(
    ("moved", "place", "neighbour", "complaint"),
    [
        (arith.SubIOperation, "before", scf.ForOperation, r"a value that arith\.subi uses.*out of scope"),
        (scf.ForOperation, "before", arith.AddIOperation, r"a value that scf\.for uses"),
        (arith.AddIOperation, "after", scf.ForOperation, r"a result of arith\.addi.*at arith\.muli"),
        (scf.ForOperation, "before", arith.MulIOperation, "inside itself"),
        (memref.StoreOperation, "after", func.ReturnOperation, "ends its block"),
        (func.ReturnOperation, "before", memref.StoreOperation, "ends its block"),
        (memref.StoreOperation, "before", func.FuncOperation, "out of scope"),
    ],
)
def test_a_move_that_would_break_the_ir_changes_nothing(moved, place, neighbour, complaint):
    module = parse(LOOP)
    before = generic(module)
    with pytest.raises(BuildError, match=complaint):
        rewrite.move(first(module, moved), **{place: first(module, neighbour)})
    assert generic(module) == before


def test_some_uses_are_replaced():
    module = parse(LOOP)
    total, loop = first(module, arith.AddIOperation), first(module, scf.ForOperation)
    with pytest.raises(BuildError, match=r"out of scope at arith\.addi"):
        rewrite.replace_uses(total.lhs, loop.result)
    assert rewrite.replace_uses(total, loop.result, where=lambda user: isinstance(user, memref.StoreOperation)) == 1
    assert named(opbuild.users(total)) == ["arith.muli"]
    doubled = arith.addi(total, total, ip=ir.InsertionPoint(loop.operation))
    assert rewrite.replace_uses(total, doubled) == 1
    assert named(opbuild.users(total)) == ["arith.addi"]
    assert module.operation.verify()


def test_an_insertion_point_whose_op_has_left_its_block_is_refused():
    module = parse(LOOP)
    product = first(module, arith.MulIOperation)
    with ir.InsertionPoint(product.operation):
        arith.xori(product.lhs, product.rhs)
        rewrite.move(product, before=first(module, scf.ForOperation))
        with pytest.raises(BuildError, match="moved to another block"):
            arith.xori(product.lhs, product.rhs)
    assert module.operation.verify()


@pytest.mark.parametrize("place", ["before", "ip"])
def test_a_moved_view_keeps_its_new_module_alive(place):
    source = parse(LOOP)
    target, moved = ir.Module.parse("func.func private @g()", source.context), first(source, func.FuncOperation)
    if place == "before":
        rewrite.move(moved, before=first(target, func.FuncOperation))
    else:
        with ir.InsertionPoint(target.body):
            rewrite.move(moved)
    del target
    gc.collect()
    assert opbuild.lookup(moved, "g").sym_name == "g"


def test_an_unknown_op_may_name_a_symbol_in_its_properties():
    module = parse("""func.func private @f()
      "my.call"() <{callee = @f}> : () -> ()
      "my.call"() <{other = @g}> : () -> ()""")
    assert named(opbuild.symbol_users(opbuild.lookup(module, "f"))) == ["my.call"]


@pytest.mark.parametrize(
    "user",
    [
        "func.func private @user(tensor<4xf32, @g>)",
        '"my.op"() : () -> tensor<4xf32, @g>',
        '"my.op"() {value = dense<0> : tensor<i8, @g>} : () -> ()',
        '"my.op"() ({ ^b(%x: !my.pointer<@g>): }) : () -> ()',
    ],
)
def test_a_symbol_is_found_inside_a_type(user):
    module = parse(f"func.func private @g()\n{user}")
    assert opbuild.symbol_users(opbuild.lookup(module, "g")) == [opbuild.view(module.body.operations[1])]


def many(count=150):
    """Each even function calls the next."""
    calls = (f"call @f{n + 1}() : () -> ()\n" * (n % 2 == 0) for n in range(count))
    return parse("".join(f"func.func private @f{n}() {{ {call} return }}" for n, call in enumerate(calls)))


def test_a_sweep_over_a_large_table_reads_it_a_few_times(monkeypatch):
    module, reads, name_of = many(), [], symbols.name_of
    monkeypatch.setattr(symbols, "name_of", lambda op: reads.append(op) or name_of(op))
    for number in range(150):
        assert opbuild.lookup(module, f"absent{number}") is None
        function = opbuild.lookup(module, f"f{number}")
        assert (function.sym_name, opbuild.symbol_users(function)) == (f"f{number}", [])
        rewrite.erase(function)
    assert len(reads) < 40 * 150


def test_a_sweep_sees_what_is_built_during_it():
    module, counts = many(), []
    functions = list(opbuild.walk(module, func.FuncOperation))
    for function, later in itertools.pairwise(functions):
        counts.append(len(opbuild.symbol_users(function)))
        if len(counts) % 50 == 0:
            start = ir.InsertionPoint.at_block_begin(function.body.blocks[0])
            func.call(callee=later.sym_name, operands=[], results=[], ip=start)
    assert counts == [int(n % 2 == 1 or n in (50, 100)) for n in range(149)]


def _call_upstream(call, name):
    importlib.import_module(f"{bindings.NAME}.dialects.func").CallOp([], name, [], ip=ir.InsertionPoint(call))


def _call_created(call, name):
    ir.Operation.create("func.call", attributes={"callee": ir.FlatSymbolRefAttr.get(name)}, ip=ir.InsertionPoint(call))


def _call_moved(call, name):
    other = ir.Module.parse(f"func.func private @f() attributes {{of = @{name}}}")
    other.body.operations[0].move_before(call)


def _call_redirected(call, name):
    call.attributes["callee"] = ir.FlatSymbolRefAttr.get(name)


def _calls_replaced(call, name):
    ir.SymbolTable.replace_all_symbol_uses(call.attributes["callee"].value, name, call.parent)


@pytest.mark.parametrize("edit", [_call_upstream, _call_created, _call_moved, _call_redirected, _calls_replaced])
def test_a_sweep_sees_the_users_that_the_bindings_add(edit):
    module, counts = many(), []
    call = first(module, func.CallOperation).operation
    with module.context, ir.Location.unknown():
        for number in range(2, 20, 2):
            if number % 3 == 0:
                edit(call, f"f{number}")
            counts.append(len(opbuild.symbol_users(opbuild.lookup(module, f"f{number}"))))
    assert counts == [0, 0, 1] * 3


def test_a_sweep_sees_the_names_that_the_bindings_give():
    module, found = many(), []
    for number in range(9):
        if number % 3 == 2:
            ir.SymbolTable.set_symbol_name(module.body.operations[number], f"new{number}")
        found.append(opbuild.lookup(module, f"new{number}") is not None)
    assert found == [False, False, True] * 3


def test_reading_through_the_bindings_leaves_a_sweep_alone_and_an_edit_restores_them():
    module, token = many(), watching.token()
    assert [each.name for each in module.body.operations[0].regions[0].blocks[0]] == ["func.call", "func.return"]
    assert watching.token() is token
    module.body.operations[0].erase()
    assert all(vars(kind)[name] is method for kind, name, method in watching._methods())


def test_what_the_bindings_change_is_seen():
    module = many()

    def users(name):
        return [opbuild.parent(each).sym_name for each in opbuild.symbol_users(opbuild.lookup(module, name))]

    def has(name):
        return opbuild.lookup(module, name) is not None

    assert (users("f9"), users("f20"), has("new"), has("other")) == (["f8"], [], False, False)
    with module.context:
        first(opbuild.lookup(module, "f8"), func.CallOperation).operation.attributes["callee"] = ir.Attribute.parse(
            "@f20"
        )
        opbuild.lookup(module, "f30").operation.attributes["sym_name"] = ir.StringAttr.get("new")
    assert (users("f20"), users("f9"), has("new"), has("f30")) == (["f8"], [], True, False)
    module.body.operations[0].erase()
    assert (users("f1"), users("f3"), has("f0")) == ([], ["f2"], False)
