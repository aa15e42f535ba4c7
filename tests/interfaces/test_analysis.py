"""`analysis.propagate`."""

import pytest

import opbuild
from opbuild import BuildError, analysis
from opbuild.dialects import arith, func
from tests.interfaces import own_dialect  # noqa: F401
from tests.rewrite.support import parse

ANY = "any"
FUNCTION = """func.func @f(%x: i32, %c: i1, %n: index) -> i32 {{
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %ten = arith.constant 10 : i32
  {}
  return %r : i32 }}"""


def transfer(op, facts):
    """A fact is the set of numbers that a value may be."""
    if isinstance(op, arith.ConstantOperation):
        return [frozenset([op.value])]
    operators = {"arith.addi": lambda a, b: a + b, "arith.remui": lambda a, b: a % b}
    if (operator := operators.get(op.operation.name)) is None or ANY in facts:
        return None
    return [frozenset(operator(a, b) for a in facts[0] for b in facts[1])]


def join(a, b):
    return ANY if ANY in (a, b) else a | b


def returned(module, transfer=transfer):
    facts = analysis.propagate(module, transfer, join, ANY)
    assert all(value in facts for op in opbuild.walk(module) for value in op.operation.results)
    return facts[next(opbuild.walk(module, func.ReturnOperation)).operands[0]]


STEP = "%s = arith.addi %a, %two : i32\n %next = arith.remui %s, %ten : i32"
ODD = {1, 3, 5, 7, 9}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = arith.addi %x, %one : i32", ANY),
        ("%r = scf.if %c -> i32 { scf.yield %one : i32 } else { scf.yield %two : i32 }", {1, 2}),
        ("%r = scf.index_switch %n -> i32 case 0 { scf.yield %one : i32 } default { scf.yield %ten : i32 }", {1, 10}),
        (f"%r = scf.for %i = %n to %n step %n iter_args(%a = %one) -> i32 {{ {STEP}\n scf.yield %next : i32 }}", ODD),
        (f"%r = affine.for %i = 0 to %n iter_args(%a = %one) -> i32 {{ {STEP}\n affine.yield %next : i32 }}", ODD),
        (f'%r = "own.repeat"(%one) ({{ ^b(%a: i32): {STEP}\n "own.yield"(%next) : (i32) -> () }}) : (i32) -> i32', ODD),
        ("%r = scf.for %i = %one to %ten step %one iter_args(%a = %one) -> i32 : i32 { scf.yield %i : i32 }", ANY),
        (
            """%r = scf.while (%a = %one) : (i32) -> i32 { %s = arith.addi %a, %ten : i32\n scf.condition(%c) %s : i32 }
            do { ^b(%b: i32): scf.yield %two : i32 }""",
            {11, 12},
        ),
        (
            f"cf.br ^a(%one : i32)\n ^a(%a: i32): {STEP}\n cf.cond_br %c, ^a(%next : i32), ^b(%a : i32)\n ^b(%r: i32):",
            ODD,
        ),
        ("cf.br ^b(%one : i32)\n ^never: cf.br ^b(%x : i32)\n ^b(%r: i32):", {1}),
        ('cf.cond_br %c, ^a, ^b(%one : i32)\n ^a: "no.schema"(%one)[^b] : (i32) -> ()\n ^b(%r: i32):', ANY),
        (
            "%r = scf.for %i = %n to %n step %n iter_args(%a = %one) -> i32 {"
            "%s = arith.addi %a, %one : i32\n scf.yield %s : i32 }",
            ANY,
        ),
        ('"no.schema"() ({ %a = arith.addi %a, %one : i32 }) : () -> ()\n %r = arith.addi %one, %one : i32', {2}),
    ],
)
def test_facts_go_through_control_flow(body, expected):
    assert returned(parse(FUNCTION.format(body))) == expected


def test_what_follows_a_loop_is_looked_at_once():
    tail = "".join(f"%t{n + 1} = arith.addi %t{n}, %one : i32\n" for n in range(100))
    loop = f"cf.br ^a(%one : i32)\n ^a(%a: i32): cf.cond_br %c, ^b, ^c(%a : i32)\n ^b: {STEP}\n cf.br ^a(%next : i32)"
    module, calls = parse(FUNCTION.format(f"{loop}\n ^c(%t0: i32): {tail} %r = arith.addi %t100, %one : i32")), []
    assert returned(module, lambda op, facts: calls.append(op) or transfer(op, facts)) == {n + 101 for n in ODD}
    assert len(calls) < 120


def test_misuse():
    module = parse(FUNCTION.format(f"cf.br ^a(%one : i32)\n ^a(%a: i32): {STEP}\n cf.br ^a(%s : i32)\n ^b(%r: i32):"))
    with pytest.raises(BuildError, match=r"transfer returned for arith\.constant expects a list of 1 fact, or None"):
        analysis.propagate(module, lambda op, facts: 3, max, 0)
    with pytest.raises(BuildError, match="keeps changing"):
        analysis.propagate(module, lambda op, facts: [sum(facts) + 1], max, 0)
    with pytest.raises(BuildError, match="join expects a function"):
        analysis.propagate(module, transfer, None, 0)
