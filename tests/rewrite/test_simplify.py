"""`rewrite.simplify`."""

import random

import pytest

import opbuild
from opbuild import jit, rewrite
from opbuild.dialects import arith, scf
from tests.interfaces import own_dialect  # noqa: F401
from tests.rewrite.support import assert_body, first, function, names, parse
from tests.support import generic, only_22

KEEP = '"no.schema"({}) : (i32, i32) -> ()\n return %x : i32'
CHOICE = "scf.if %c -> i32 {{ %i = arith.{} %x, %y : i32\n scf.yield %i : i32 }} else {{ scf.yield %x : i32 }}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            """%two = arith.constant 2 : i32\n %four = arith.muli %two, %two : i32
            %zero = arith.subi %four, %four : i32\n %r = arith.addi %zero, %x : i32\n return %r : i32""",
            "return %x : i32",
        ),
        ("%a = arith.addi %x, %y : i32\n %b = arith.subi %a, %y : i32\n return %b : i32", "return %x : i32"),
        (
            "%t = tensor.from_elements %x, %y : tensor<2xi32>\n %i = arith.constant 1 : index\n"
            "%r = tensor.extract %t[%i] : tensor<2xi32>\n return %r : i32",
            "return %y : i32",
        ),
        (
            "%a = arith.muli %x, %y : i32\n %b = arith.muli %y, %x : i32\n" + KEEP.format("%a, %b"),
            "%a = arith.muli %x, %y : i32\n" + KEEP.format("%a, %a"),
        ),
        (
            '%a = "own.add"(%x, %y) : (i32, i32) -> i32\n %b = "own.add"(%y, %x) : (i32, i32) -> i32\n'
            '%n = "own.negate"(%b) : (i32) -> i32\n %m = "own.negate"(%n) : (i32) -> i32\n' + KEEP.format("%a, %m"),
            '%a = "own.add"(%x, %y) : (i32, i32) -> i32\n' + KEEP.format("%a, %a"),
        ),
        (
            '%a = "own.meet"(%x, %y) : (i32, i32) -> i32\n %b = "own.meet"(%y, %y) : (i32, i32) -> i32\n'
            + KEEP.format("%a, %b"),
            '%a = "own.meet"(%x, %y) : (i32, i32) -> i32\n' + KEEP.format("%a, %y"),
        ),
        (
            '%c = arith.constant 4 : i32\n %r = "own.twice"(%c) : (i32) -> i32\n return %r : i32',
            "%r = arith.constant 8 : i32\n return %r : i32",
        ),
        (
            "%m = memref.alloc() : memref<i32>\n %l = memref.load %m[] : memref<i32>\n %d = arith.divsi %l, %y : i32\n"
            "scf.for %i = %x to %y step %d : i32 {}\n return %x : i32",
            "return %x : i32",
        ),
        (
            f"%c = arith.trunci %x : i32 to i1\n %a = {CHOICE.format('ori')}\n %b = {CHOICE.format('ori')}\n"
            + KEEP.format("%a, %b"),
            f"%c = arith.trunci %x : i32 to i1\n %a = {CHOICE.format('ori')}\n" + KEEP.format("%a, %a"),
        ),
    ],
)
def test_ops_are_folded_merged_and_erased(before, after):
    module = parse(function(before))
    assert rewrite.simplify(module) > 0
    assert_body(module, after)
    assert rewrite.simplify(module) == 0


@pytest.mark.parametrize(
    "body",
    [
        '"own.roll"() : () -> i32\n "no.schema"() : () -> i32\n call @f(%x, %y) : (i32, i32) -> i32\n return %x : i32',
        '%a = "own.roll"() : () -> i32\n %b = "own.roll"() : () -> i32\n' + KEEP.format("%a, %b"),
        '%a = "own.peek"(%x) : (i32) -> i32\n %b = "own.peek"(%x) : (i32) -> i32\n' + KEEP.format("%a, %b"),
        '%a = "own.tag"() <{label = 1}> : () -> i32\n %b = "own.tag"() <{label = 2}> : () -> i32\n'
        + KEEP.format("%a, %b"),
        "%a = llvm.add %x, %y overflow<nsw> : i32\n %b = llvm.add %x, %y : i32\n" + KEEP.format("%a, %b"),
        'scf.execute_region { "no.schema"() : () -> ()\n scf.yield }\n return %x : i32',
        f"%c = arith.trunci %x : i32 to i1\n %a = {CHOICE.format('ori')}\n %b = {CHOICE.format('andi')}\n"
        + KEEP.format("%a, %b"),
        """%c = arith.trunci %x : i32 to i1\n cf.cond_br %c, ^a, ^b
        ^a: %a = arith.ori %x, %y : i32\n "no.schema"(%a) : (i32) -> ()\n cf.br ^b
        ^b: %b = arith.ori %x, %y : i32\n return %b : i32""",
        """%a = arith.ori %x, %y : i32
        "no.schema"(%a) ({ %b = arith.ori %x, %y : i32\n "no.end"(%b) : (i32) -> () }) : (i32) -> ()
        return %x : i32""",
        # MLIR's folders abort on these.
        '%p = ub.poison : i32\n %t = tensor.from_elements %p : tensor<1xi32>\n "no.end"(%t) : (tensor<1xi32>) -> ()',
        """%t = "no.schema"() : () -> tensor<?xi32>
        %c = arith.cmpi eq, %t, %t : tensor<?xi32>\n "no.end"(%c) : (tensor<?xi1>) -> ()""",
    ],
)
def test_what_may_matter_is_left(body):
    module = parse(function(body))
    before = generic(module)
    assert (rewrite.simplify(module), generic(module)) == (0, before)


@only_22
def test_an_op_keeps_the_dead_loop_that_its_verifier_needs():
    module = parse("""func.func @f(%n: index) { %dead = arith.addi %n, %n : index
      acc.loop { scf.for %i = %n to %n step %n {}\n acc.yield } attributes {independent = [#acc.device_type<none>]}
      return }""")
    assert rewrite.simplify(module) == 1
    assert "scf.for" in names(module)


def test_the_index_of_an_outer_op_does_not_stand_for_that_of_an_inner():
    generic_op = """linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
      outs(%m : memref<4xindex>) {{ ^b(%e{0}: index): %i{0} = linalg.index 0 : index {1}
      linalg.yield %i{0} : index }}"""
    module = parse(f"func.func @f(%m: memref<4xindex>) {{ {generic_op.format(0, generic_op.format(1, ''))}\n return }}")
    assert rewrite.simplify(module) == 0


def test_an_op_that_is_being_built_is_not_simplified():
    with opbuild.module() as module, pytest.raises(opbuild.BuildError, match=r"func\.func is still being built"):
        opbuild.function(name="f")(lambda: rewrite.simplify(module))


def test_only_the_root_changes_and_other_views_stay_valid():
    body = """%dead = arith.ori %x, %y : i32
      %r = scf.execute_region -> i32 {{ {} %k = arith.addi %x, %y : i32\n scf.yield %k : i32 }}\n return %r : i32"""
    module = parse(function(body.format("%gone = arith.andi %dead, %y : i32\n")))
    kept = first(module, arith.AddIOperation)
    rewrite.simplify(first(module, scf.ExecuteRegionOperation).region)
    assert_body(module, body.format(""))
    assert len(opbuild.users(kept)) == 1


def random_function(name, seed):
    """Blocks that only branch forwards, each using values of the entry block and its own."""
    rng, lines, shared = random.Random(seed), [], ["%x", "%y", "%zero", "%three"]
    for block in range(6):
        pool = list(shared)
        if block:
            lines.append(f"^b{block}(%p{block}: i32):")
            pool.append(f"%p{block}")
        for step in range(8):
            operator = rng.choice(["addi", "subi", "muli", "xori", "andi", "minsi"])
            lines.append(f"%v{block}_{step} = arith.{operator} {rng.choice(pool)}, {rng.choice(pool)} : i32")
            pool.append(f"%v{block}_{step}")
        shared = shared if block else pool
        targets = [f"^b{rng.randint(block + 1, 6)}({rng.choice(pool[-4:])} : i32)" for _ in range(2)]
        lines += [f"%c{block} = arith.cmpi slt, {pool[-1]}, %y : i32", f"cf.cond_br %c{block}, {', '.join(targets)}"]
    start = "%zero = arith.constant 0 : i32\n %three = arith.constant 3 : i32"
    return function("\n".join([start, *lines, "^b6(%r: i32): return %r : i32"])).replace("@f", f"@{name}")


def test_random_programs_give_the_same_numbers():
    count = 12
    calls = "".join(f"%r{n} = call @g{n}(%x, %y) : (i32, i32) -> i32\n" for n in range(count))
    results, types = ", ".join(f"%r{n}" for n in range(count)), ", ".join(["i32"] * count)
    main = f"func.func @f(%x: i32, %y: i32) -> ({types}) {{ {calls} return {results} : {types} }}"
    module = parse(main + "".join(random_function(f"g{n}", n) for n in range(count)))
    before = jit.compile(module, "f")
    assert rewrite.simplify(module) > 200
    after = jit.compile(module, "f")
    for arguments in ((1, 2), (-7, 3), (100, -4)):
        assert after(*arguments) == before(*arguments)
