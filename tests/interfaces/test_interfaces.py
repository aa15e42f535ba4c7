"""Reading any op: interfaces, effects and dominance."""

import importlib
import pkgutil

import pytest

import opbuild
from opbuild import BuildError, interfaces, ir, rewrite
from opbuild._errors import Mismatch
from opbuild._ops.spec import specs
from opbuild._queries import roles
from opbuild.dialects import arith, func, linalg, scf
from opbuild.interfaces import Branch, Call, Callee, Computed, Loop, Structured
from tests.interfaces import own_dialect
from tests.rewrite.support import first, parse
from tests.support import only_22


def named(root, name):
    return next(each for each in opbuild.walk(root) if each.operation.name == name)


def spelled(values):
    return [each.get_name() if isinstance(each, ir.Value) else each for each in values]


STRIDED = "{strides = dense<2> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
LINALG = [
    ("matmul", "2x3 3x4", "2x4", ""),
    ("batch_matvec", "5x2x3 5x3", "5x2", ""),
    ("dot", "3 3", "", ""),
    ("mmt4d", "2x3x4x5 6x3x7x5", "2x6x4x7", ""),
    ("add", "2x3 2x3", "2x3", ""),
    ("copy", "2x3", "2x3", ""),
    ("fill", "f32", "2x3", ""),
    (f"conv_2d_nhwc_hwcf {STRIDED}", "1x9x9x2 2x2x2x3", "1x4x4x3", ""),
    (f"depthwise_conv_2d_nchw_chw {STRIDED}", "1x2x9x9 2x2x2", "1x2x4x4", ""),
    (f"pooling_nchw_max {STRIDED}", "1x2x9x9 2x2", "1x2x4x4", ""),
    ("transpose", "2x3x4", "3x4x2", "permutation = [1, 2, 0]"),
    ("broadcast", "3", "2x3x4", "dimensions = [0, 2]"),
    ("reduce { arith.addf }", "2x3x4", "3", "dimensions = [0, 2]"),
]


@pytest.mark.parametrize(("name", "inputs", "output", "rest"), LINALG)
def test_a_named_op_reads_as_its_generic_form(name, inputs, output, rest):
    shapes = [*inputs.split(), output]
    *taken, given = [each if each == "f32" else f"memref<{each}{'x' * bool(each)}f32>" for each in shapes]
    values = [f"%a{index}" for index in range(len(taken))]
    module = parse(f"""func.func @f({", ".join(map(": ".join, zip(values, taken, strict=True)))}, %out: {given}) {{
      linalg.{name} ins({", ".join(values)} : {", ".join(taken)}) outs(%out : {given}) {rest}
      return }}""")

    def read(op):
        operands = spelled(op.inputs), spelled(op.outputs)
        return *operands, op.indexing_maps, op.iterator_types, list(op.body.blocks[0].arguments.types)

    ours = read(first(module, Structured))
    rewrite.run_pipeline(module, "linalg-generalize-named-ops")
    assert ours == read(first(module, linalg.GenericOperation))


LOOPS = """func.func @f(%n: index, %x: f32, %t: tensor<4xf32>, %c: i1) {
  scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 { scf.yield %a : f32 }
  affine.for %i = 2 to %n step 3 iter_args(%a = %x) -> f32 { affine.yield %a : f32 }
  scf.forall (%i, %j) in (4, %n) shared_outs(%o = %t) -> tensor<4xf32> { scf.forall.in_parallel {} }
  scf.parallel (%i) = (%n) to (%n) step (%n) { scf.reduce }
  scf.while (%a = %x) : (f32) -> () { scf.condition(%c) } do { scf.yield %x : f32 }
  affine.for %i = 0 to min affine_map<(n) -> (n, 8)>(%n) {}
  return }"""


def test_loops_of_every_kind():
    module = parse(LOOPS)
    *loops, bounded = opbuild.walk(module, Loop)
    fields = ("lower_bounds", "upper_bounds", "steps", "inits")
    assert [(len(each.induction_variables), *(spelled(getattr(each, it)) for it in fields)) for each in loops] == [
        (1, ["%arg0"], ["%arg0"], ["%arg0"], ["%arg1"]),
        (1, [2], ["%arg0"], [3], ["%arg1"]),
        (2, [0, 0], [4, "%arg0"], [1, 1], ["%arg2"]),
        (1, ["%arg0"], ["%arg0"], ["%arg0"], []),
        (0, [], [], [], ["%arg1"]),
    ]
    assert loops[-1].body == loops[-1].after
    (bound,) = bounded.upper_bounds
    assert isinstance(bound, Computed)
    assert (str(bound.map), spelled(bound.operands)) == ("(d0) -> (d0, 8)", ["%arg0"])
    assert opbuild.constant_value(bound) is None


def test_a_loop_with_only_an_upper_bound_counts_from_zero_by_one():
    module = parse('func.func @f(%n: index) { "own.times"(%n) ({ ^b(%i: index): }) : (index) -> ()\n return }')
    loop = first(module, Loop)
    assert (loop.lower_bounds, spelled(loop.upper_bounds), loop.steps) == ([0], ["%arg0"], [1])


@only_22
def test_the_bounds_of_affine_parallel():
    module = parse("func.func @f(%m: index, %n: index) { affine.parallel (%i, %j) = (%m, 1) to (9, %n) {}\n return }")
    loop = first(module, Loop)
    assert (spelled(loop.lower_bounds), spelled(loop.upper_bounds), loop.steps) == (["%arg0", 1], [9, "%arg1"], [1, 1])


def test_an_interface_works_wherever_a_view_class_does():
    module, seen = parse(LOOPS), []
    own = first(module, scf.ForOperation)
    assert isinstance(own, Loop) and not isinstance(own, Branch) and not isinstance(own.operation, Loop)
    assert Loop.of(own) == Loop(own.operation) == opbuild.producer(own.results[0], Loop) == own
    assert isinstance(Loop.of(own), scf.ForOperation) and Call.of(own) is None
    match own:
        case Loop(steps=[step], body=body):
            seen += [step == own.step, body == own.region]

    def look(op: Loop | Callee):
        seen.append(type(op).__name__)

    rewrite.apply(module, [look])
    assert seen == [True, True, "Callee", *["Loop"] * 6]
    with pytest.raises(BuildError, match=r"Call expects an op of that interface, got scf\.for"):
        Call(own)
    with pytest.raises(AttributeError, match="edges"):
        own.edges  # noqa: B018


def test_edges():
    module = parse("""func.func @f(%c: i1, %x: i32, %y: i32) {
        cf.cond_br %c, ^a(%x : i32), ^b
      ^a(%z: i32): cf.switch %z : i32, [default: ^b, 1: ^a(%y : i32), 2: ^b, 3: ^a(%x : i32)]
      ^b: "own.fork"(%c, %x, %y)[^a, ^a] <{operandSegmentSizes = array<i32: 1, 1, 1>}> : (i1, i32, i32) -> () }""")
    blocks = list(first(module, Callee).body)
    found = [
        [(blocks.index(block), spelled(values)) for block, values in it.edges] for it in opbuild.walk(module, Branch)
    ]
    assert found == [
        [(1, ["%arg1"]), (2, [])],
        [(2, []), (1, ["%arg2"]), (2, []), (1, ["%arg1"])],
        [(1, ["%arg2"]), (1, ["%arg1"])],
    ]


@only_22
def test_calls_and_callees():
    module = parse("""llvm.func @g(i32) -> f32
      func.func private @h(i32)
      func.func @f(%x: i32, %p: !llvm.ptr) {
        %h = constant @h : (i32) -> ()
        call @h(%x) : (i32) -> ()
        call_indirect %h(%x) : (i32) -> ()
        llvm.call @g(%x) : (i32) -> f32
        llvm.call %p(%x) : !llvm.ptr, (i32) -> ()
        "own.call"(%x) <{callee = @h}> : (i32) -> ()
        return }""")
    g, h, _ = opbuild.walk(module, Callee)
    assert (g.name, list(map(str, g.inputs)), list(map(str, g.results)), len(g.body.blocks)) == (
        "g",
        ["i32"],
        ["f32"],
        0,
    )
    calls = list(opbuild.walk(module, Call))
    assert [opbuild.lookup(each, each.callee) for each in calls] == [h, h, g, None, h]
    assert [spelled(each.arguments) for each in calls] == [["%arg0"]] * 5


def test_what_cannot_be_read_is_unknown():
    module = parse("""func.func @f() {
        "own.spin"() ({}) : () -> ()
        "own.mystery"()[^a, ^b] {operandSegmentSizes = array<i32: 0, 0>} : () -> ()
      ^a: "no.schema"()[^b] : () -> ()
      ^b: return }""")
    assert [interfaces.unknown(each) for each in opbuild.walk(module)] == [[], [], [Loop], [Branch], [Branch], []]
    assert list(opbuild.walk(module, (Loop, Branch))) == []


def test_a_role_must_fit_its_fields():
    with pytest.raises(Mismatch, match="Loop names input, which is not a region"):
        roles.state(own_dialect.TWICE, roles.Loop("input"))


@only_22
def test_every_role_that_is_declared_fits_and_every_branch_and_call_is_read():
    for each in pkgutil.iter_modules(importlib.import_module("opbuild.rules").__path__):
        roles.load(each.name)
    for name, role in roles._by_name:
        assert "*" in name or roles.of(roles.spec_of(name), type(role)) is not None, name
    for name, (spec, *_) in list(specs.items()):
        for trait, role in (("branch", roles.Branch), ("call", roles.Call), ("structured", roles.Structured)):
            assert not spec.is_built_in or trait not in spec.traits or roles.of(spec, role), name


EFFECTS = """func.func @f(%m: memref<4xf32>, %n: memref<4xf32>, %t: tensor<4xf32>, %i: index, %x: f32, %p: !llvm.ptr) {{
  %one = arith.constant 1 : index
  %two = arith.constant 2 : index
  %minus = arith.constant -1 : index
  {}
  return }}"""


@pytest.mark.parametrize(
    ("text", "effects", "is_pure"),
    [
        ("arith.addf %x, %x : f32", "", True),
        ("arith.divsi %i, %i : index", "", False),
        ("arith.remsi %i, %i : index", "", False),
        ("arith.divsi %i, %two : index", "", True),
        ("arith.divsi %i, %minus : index", "", False),
        ("arith.divui %i, %minus : index", "", True),
        ("tensor.dim %t, %i : tensor<4xf32>", "", False),
        ("memref.load %m[%i] : memref<4xf32>", "read %arg0", False),
        ("memref.copy %m, %n : memref<4xf32> to memref<4xf32>", "read %arg0, write %arg1", False),
        ("memref.alloc() : memref<f32>", "allocate %alloc", False),
        ("memref.dealloc %m : memref<4xf32>", "free %arg0", False),
        ("linalg.copy ins(%m : memref<4xf32>) outs(%n : memref<4xf32>)", "read %arg0, write %arg1", False),
        ("linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>", "", True),
        ("vector.transfer_read %m[%i], %x : memref<4xf32>, vector<4xf32>", "read %arg0", False),
        ("vector.transfer_read %t[%i], %x : tensor<4xf32>, vector<4xf32>", "", True),
        ("llvm.load %p : !llvm.ptr -> f32", "read %arg5", False),
        ("llvm.load volatile %p : !llvm.ptr -> f32", "read %arg5, read, write", False),
        ("scf.for %j = %i to %i step %one {}", "", True),
        ("scf.for %j = %i to %i step %i {}", "", False),
        ("scf.for %j = %i to %i step %one { memref.store %x, %n[%j] : memref<4xf32> }", "write %arg1", False),
        ('scf.for %j = %i to %i step %one { "no.schema"() : () -> () }', None, False),
        ('"own.peek"(%m) : (memref<4xf32>) -> f32', "read %arg0", False),
        ('"own.roll"() : () -> f32', None, False),
        ('"own.repeat"() ({ "own.return"() : () -> () }) : () -> ()', None, False),
    ],
)
def test_effects_and_purity(text, effects, is_pure):
    module = parse(EFFECTS.format(text))
    op = first(module, func.FuncOperation).body.blocks[0].operations[3]
    found = opbuild.effects(op)
    words = found and [kind if value is None else f"{kind} {value.get_name()}" for kind, value in found]
    assert (None if found is None else ", ".join(words), opbuild.is_pure(op)) == (effects, is_pure)


def test_a_dead_division_is_still_erased():
    def drop(op: arith.AddIOperation):
        return op.lhs

    module = parse(EFFECTS.format("%d = arith.divsi %i, %i : index\n arith.addi %i, %d : index"))
    rewrite.apply(module, [drop])
    assert list(opbuild.walk(module, arith.DivSIOperation)) == []


def test_dominance_and_the_order_of_blocks():
    module = parse("""func.func @f(%c: i1) {
        cf.cond_br %c, ^left, ^join
      ^join: return
      ^never: cf.br ^join
      ^left:
        %r = scf.execute_region -> i1 { %n = arith.xori %c, %c : i1\n scf.yield %n : i1 }
        cf.br ^join }""")
    body = first(module, Callee).body
    entry, join, never, left = body.blocks
    assert opbuild.blocks(body) == [entry, left, join]
    targets = [edge.block for edge in first(module, Branch).edges]
    assert {each.owner.operation.name for each in (*opbuild.blocks(body), *targets)} == {"func.func"}
    outer, inner = first(module, scf.ExecuteRegionOperation), first(module, arith.XOrIOperation)
    end, jump = first(module, func.ReturnOperation), left.operations[1]
    yes = [(entry, join), (left, never), (left, inner), (outer, inner), (outer, outer), (outer.results[0], jump)]
    no = [(left, join), (outer, end), (inner, jump), (jump, outer), (outer.results[0], inner), (inner, outer)]
    assert [opbuild.dominates(*pair) for pair in yes + no] == [True] * 6 + [False] * 6
    assert opbuild.dominates(entry.arguments[0], inner)
    assert [opbuild.is_terminator(each) for each in (end, jump, outer, module.operation)] == [True, True, False, False]
    assert (opbuild.parent(inner), opbuild.parent(module.operation)) == (outer, None)
    assert opbuild.operands(inner) == [inner.lhs] * 2


def test_remarks_and_warnings_are_printed_at_the_op(capsys):
    module = parse('func.func private @f() loc("model.py":3:7)')
    opbuild.remark(function := first(module, Callee), "fine")
    opbuild.warning(function, "odd")
    assert capsys.readouterr().err == "model.py:3:7: remark: fine\nmodel.py:3:7: warning: odd\n"
