"""Ops that are Python classes: what they build, read back and refuse, and where their hooks run."""

import re

import pytest

import opbuild
from opbuild import F32, I32, BuildError, MissingFieldError, VerificationError, interfaces, ir, rewrite, types
from opbuild.dialects import arith
from tests.define import kit as k
from tests.support import assert_ir, generic

R7 = "!pykit.residue<7>"


def built(body, *argument_types):
    with opbuild.module(dialects=[k.kit]) as module:
        opbuild.function(*map(ir.Type.parse, argument_types), name="f")(body)
    return module


def parsed(text):
    with opbuild.module(dialects=[k.kit]) as module:
        return ir.Module.parse(text, module.context)


def names(module):
    return [each.operation.name for each in opbuild.walk(module)][2:-1]


def test_the_class_builds_its_op_and_is_its_view():
    def body(x):
        op = k.Negate(x, "n", attributes={"my.tag": 1})
        assert (op.input, op.note, op.result.type) == (x, "n", x.type)
        assert opbuild.producer(op.result, k.Negate) == op and type(opbuild.view(op.operation)) is k.Negate
        match op:
            case k.Negate(input, "n"):
                return k.Negate(k.Negate(input)).result

    text = f"""func.func @f(%x: {R7}) -> {R7} {{
      %0 = "pykit.negate"(%x) {{note = "n", my.tag = 1}} : ({R7}) -> {R7}
      %1 = "pykit.negate"(%x) : ({R7}) -> {R7}
      %2 = "pykit.negate"(%1) : ({R7}) -> {R7}
      return %2 : {R7} }}"""
    assert_ir(built(body, R7), text)


def test_an_op_has_its_callers_line():
    with opbuild.module(dialects=[k.kit]):
        assert __file__ in str(k.Constant(1).operation.location)


def test_a_context_needs_the_dialect():
    with (
        opbuild.module(),
        pytest.raises(BuildError, match=r"^pykit.constant: .*opbuild.module\(dialects="),
    ):
        k.Constant(1)
    with pytest.raises(BuildError, match=r"^module: dialects expects a define.Dialect"):
        opbuild.module(dialects=["pykit"])


@pytest.mark.parametrize(
    ("operands", "build", "expected"),
    [
        (["i32"], lambda x: k.Add(x, 2), "i32"),
        (["tensor<2x3xf16>", "tensor<?x5xf16>"], k.Product, "tensor<2x5xf16>"),
        (["tensor<?x3xf32>", "tensor<3x5xf32>"], k.Product, "tensor<?x5xf32>"),
        (["tensor<2xf32>", "tensor<3xf32>"], k.Join, "tensor<5xf32>"),
        (["tensor<2xf32>", "tensor<?xf32>"], k.Join, "tensor<?xf32>"),
        (["tensor<2xi8>"], lambda x: k.Cast(x, F32), "f32"),
        (["i32"], lambda x: k.Cast(x, k.Residue(7).type), R7),
    ],
)
def test_result_types(operands, build, expected):
    module = built(lambda *values: build(*values).result, *operands)
    assert str(opbuild.lookup(module, "f").function_type.results[0]) == expected


REFUSALS = [
    ("i32", k.Negate, "pykit.negate: input expects a !pykit.residue, got i32"),
    ("!pykit.token", k.Negate, "pykit.negate: input expects a !pykit.residue, got !pykit.token"),
    ("!pykit.residue<x>", k.Negate, "pykit.negate: input expects a !pykit.residue, got !pykit.residue<x>"),
    ("!pykit.residue<0>", k.Negate, "!pykit.residue: modulus must be positive, got 0"),
    (R7, lambda x: k.Negate(x, 3), "pykit.negate: note expects a str"),
    (R7, lambda x: k.Negate(x, "bad"), "pykit.negate: note is bad"),
    (R7, lambda x: k.Negate(x, result=I32), f"pykit.negate: result expects {R7}, as inferred, got i32"),
    (R7, lambda x: k.Negate(x.type), "pykit.negate: input expects a value, got the type"),
    (R7, lambda x: k.Negate(None), "pykit.negate: missing input"),
    ("f32", lambda x: k.Cast(x, F32), "pykit.cast: source expects a tensor or I32, got f32"),
    ("i32", lambda x: k.Cast(x, I32), "pykit.cast: result expects a !pykit.residue or a float, got i32"),
    ("i32", lambda x: k.Cast(x, x), "pykit.cast: result expects a type, got a value"),
    ("i32 i64", k.Add, "pykit.add: rhs expects i32, the type of lhs, got i64"),
    ("tensor<?xf32> i32", k.Add, "pykit.add: rhs expects tensor<?xf32>, the type of lhs, got i32"),
    *(
        (f"tensor<?x2xf32> {other}", lambda x, y: k.Add(x, y, x.type), f"pykit.add: rhs expects tensor<?x2xf32>, {why}")
        for other in ("tensor<?x3xf32>", "tensor<?xf32>", "tensor<?x2xf16>", "memref<?x2xf32>")
        for why in [f"the type of lhs, got {other}"]
    ),
    ("i32", lambda x: k.Constant(2**40), "pykit.constant: value "),
    ("i32", lambda x: k.Binary(x, x), "Binary is only a base class"),
    ("tensor<2x3xf32> tensor<4x5xf32>", k.Product, "pykit.product: rhs expects size 3 in dimension 0, to match lhs"),
    ("tensor<2x3xf32> tensor<3x5xf16>", k.Product, "pykit.product: rhs expects the element type f32, as lhs has"),
    ("tensor<2xf32> tensor<2xf32>", k.Product, "pykit.product: lhs expects Tensor[E, M, K], got tensor<2xf32>"),
    ("tensor<2xf32>", lambda x: k.Join(x, x, x.type), "pykit.join: result expects size 4 in dimension 0"),
    ("i32", lambda x: k.Settings("up"), "pykit.settings: rounding expects a member of Rounding, got 'up'"),
    ("i32", lambda x: k.Settings(k.Rounding.UP, mode="full"), "pykit.settings: mode expects one of 'same', 'valid'"),
    ("i32", lambda x: k.Settings(k.Rounding.UP, k.Options()), "pykit.settings: layout expects a Layout"),
    ("i32", lambda x: k.Repeat(0, 4, [x], lambda i: x), "pykit.repeat: body expects a function of 2 block arguments"),
    ("i32", lambda x: k.Repeat(0, 4, [x], lambda i, y: i), "pykit.repeat: body must give body (i32), got (index)"),
    ("i32", lambda x: k.Repeat(0, 4, [x], lambda i, y: ()), "pykit.repeat: body must give results (i32), got ()"),
    ("i1 i32", lambda c, x: k.Either(c, lambda: x, lambda: c), "pykit.either: otherwise must give results (i32)"),
]


@pytest.mark.parametrize(("operands", "build", "message"), REFUSALS, ids=[each[2] for each in REFUSALS])
def test_a_refusal_names_the_field_and_leaves_nothing(operands, build, message):
    def body(*values):
        with pytest.raises(BuildError, match=f"^{re.escape(message)}"):
            build(*values)

    assert names(built(body, *operands.split())) == []


def test_a_required_result_is_a_missing_field():
    with opbuild.module(dialects=[k.kit]), pytest.raises(MissingFieldError, match=r"^pykit.cast: missing result"):
        k.Cast(k.Constant(1), None)


def test_lists_and_optional_fields():
    def body(x, flag):
        op = k.Many([x, 3], groups=[[flag], [], [x, x]], outputs=[I32, I32])
        assert (op.mask, op.groups, op.token, len(op.inputs), len(op.outputs)) == (
            None,
            [[flag], [], [x, x]],
            None,
            2,
            2,
        )
        other = k.Many([], flag, outputs=[], token=k.Token().type)
        assert (other.inputs, other.mask, other.groups, other.outputs) == ([], flag, [], [])
        assert opbuild.view(other.token.type) == k.Token()

    assert "operandSegmentSizes = array<i32: 2, 0, 3>, resultSegmentSizes = array<i32: 2, 0>" in str(
        built(body, "i32", "i1")
    )


def test_attributes_read_back_as_they_were_given():
    with opbuild.module(dialects=[k.kit]) as module:
        given = {
            "rounding": k.Rounding.DOWN,
            "layout": k.Layout([1, 2], k.Residue(3), 'a "b" >', scale=0.5),
            "access": k.Access.READ | k.Access.WRITE,
            "mode": "valid",
            "exact": True,
            "ring": k.Residue(5),
            "steps": [1, -2],
            "names": ["a"],
            "orders": [k.Rounding.UP],
            "ratio": 0.25,
            "element": types.f32(),
            "map": ir.AffineMap.get_identity(1),
        }
        k.Settings(**given)
        plain = k.Settings(k.Rounding.UP)
    again = next(opbuild.walk(parsed(str(module)), k.Settings))
    with again.operation.context:
        given |= {"element": types.f32(), "map": ir.AffineMap.get_identity(1)}
    assert {name: getattr(again, name) for name in given} == given
    assert (plain.layout, plain.access, plain.exact, plain.ratio) == (None, k.Access.READ, False, 0.5)
    for text in ("#pykit.rounding<down>", "#pykit.access<read|write>", "theRatio = 2.500000e-01 : f32", "exact,"):
        assert text in str(again)


def test_regions_and_their_interfaces():
    def body(x, flag):
        loop = k.Repeat(0, 4, [x], lambda i, total: k.Add(total, x))
        assert isinstance(loop, interfaces.Loop) and interfaces.Loop.of(loop).inits == [x] and opbuild.is_pure(loop)
        assert [str(each) for each in loop.body.blocks[0].arguments.types] == ["index", "i32"]
        return k.Either(flag, lambda: loop.results[0], lambda: x).results[0]

    assert names(built(body, "i32", "i1"))[2:] == [
        *("pykit.repeat", "pykit.add", "pykit.yield", "pykit.either", "pykit.yield", "pykit.yield")
    ]


def test_functions_calls_and_successors(tmp_path):
    def body(x):
        block = opbuild.add_block([I32])
        with pytest.raises(VerificationError, match=r"^pykit.jump: target is a block that takes \(i32\), got \(\)"):
            k.Jump(block, [])
        assert interfaces.Branch.of(k.Jump(block, [x])).edges == [(block, [x])]
        with ir.InsertionPoint(block):
            return k.Call("f", [block.arguments[0]], [I32]).results

    with opbuild.module(dialects=[k.kit]) as module:
        function = k.Function("f", signature := types.function([I32], [I32]), body)
        with pytest.raises(VerificationError, match=r"^pykit.function: body must return \(i32\), got \(\)"):
            k.Function("g", signature, lambda x: None)
        with pytest.raises(VerificationError, match=r"^pykit.return: takes at most one value"):
            k.Function("g", types.function([I32], [I32, I32]), lambda x: (x, x))
        outer = arith.constant(1, I32)
        with pytest.raises(BuildError, match="isolated from above"):
            k.Function("g", signature, lambda x: k.Add(x, outer))
    assert opbuild.lookup(module, "f") == function and [type(each) for each in opbuild.symbol_users(function)] == [
        k.Call
    ]
    opbuild.emit(module, tmp_path / "out.mlir")
    assert generic(parsed((tmp_path / "out.mlir").read_text())) == generic(module)


def test_simplify_folds_merges_and_erases_by_the_declarations():
    def body(x, n, buffer):
        k.Store(k.Load(buffer).result, buffer)
        k.Load(buffer), k.Cast(n, F32), k.Constant(3)
        return k.Negate(k.Negate(x)).result, k.Add(k.Add(n, k.Constant(1)), k.Add(k.Constant(1), n)).result

    module = built(body, R7, "i32", "memref<4xf32>")
    assert [each.kind for each in opbuild.effects(next(opbuild.walk(module, k.Store)))] == ["write"]
    rewrite.simplify(module)
    assert names(module) == ["pykit.load", "pykit.store", "pykit.cast", "pykit.constant", "pykit.add", "pykit.add"]


def test_an_edit_is_verified_and_taken_back():
    module = built(lambda x, y: k.Negate(x).result, R7, "!pykit.residue<5>")
    before = generic(module)

    def spoil(op: k.Negate):
        return None if op.note else k.Negate(op.input, "bad")

    with pytest.raises(VerificationError, match=r"pykit.negate: note is bad"):
        rewrite.apply(module, [spoil])
    with pytest.raises(BuildError, match=r"pykit.negate: input expects a !pykit.residue, got i32"):
        rewrite.convert(module, [], types=lambda type: types.i32())
    assert generic(module) == before


def test_infer_cannot_read_what_is_not_there_yet():
    class Eager(opbuild.define.Op, dialect=opbuild.define.Dialect("eager"), name="op"):
        result: opbuild.define.Result = opbuild.define.inferred()

        def infer(self):
            return self.result.type

    with opbuild.module(dialects=[k.kit]), pytest.raises(BuildError, match=r"^eager.op: the op doesn't exist yet"):
        Eager()


FUNCTION = '"pykit.function"() ({{ {} }}) {{sym_name = "g", function_type = () -> ()}} : () -> ()'
RETURN = '"pykit.return"() : () -> ()'
ADD = '"pykit.add"(%n, %n) : (i32, i32) -> i32'
PARSED = {
    f'"pykit.negate"(%x) {{note = "bad"}} : ({R7}) -> {R7}': "pykit.negate: note is bad",
    f'"pykit.negate"(%x) <{{note = "bad"}}> : ({R7}) -> {R7}': "pykit.negate: note is bad",
    f'"pykit.negate"(%x) {{note = 1}} : ({R7}) -> {R7}': "pykit.negate: note expects a str",
    f'"pykit.negate"(%x) : ({R7}) -> i32': "pykit.negate: result expects !pykit.residue<7>, as inferred",
    f'"pykit.negate"(%x, %x) : ({R7}, {R7}) -> {R7}': "pykit.negate: expects the operands (input), got 2",
    '"pykit.negate"(%n) : (i32) -> i32': "pykit.negate: input expects a !pykit.residue",
    '"pykit.constant"() : () -> i32': "pykit.constant: missing value",
    '"pykit.settings"() {rounding = #pykit.rounding<sideways>} : () -> ()': "rounding expects a member of Rounding",
    '"pykit.many"(%n) : (i32) -> ()': "pykit.many: expects the operands (inputs..., mask?, groups...), got 1",
    '"pykit.nonsense"() : () -> ()': "pykit.nonsense is not in the dialect pykit",
    '"other.op"() : () -> tensor<!pykit.nonsense>': "!pykit.nonsense is not in the dialect pykit",
    '"other.op"() : () -> !pykit.residue<-1>': "!pykit.residue: modulus must be positive",
    '"pykit.yield"() : () -> ()': "pykit.yield: is a terminator, so it must be the last op",
    '"pykit.call"() {callee = @absent} : () -> ()': "pykit.call: @absent names no function",
    '"pykit.call"(%n) {callee = @f} : (i32) -> ()': "pykit.call: @f takes (!pykit.residue<7>, i32, index), got (i32)",
    '"pykit.repeat"(%i, %i) ({ "pykit.yield"() : () -> () }) : (index, index) -> ()': "block arguments (index), got ()",
    f"builtin.module {{ {FUNCTION.format(f'%n = arith.constant 1 : i32 {ADD}')} }}".replace(
        "%n", "%m"
    ): "must end with",
    f"builtin.module {{ {FUNCTION.format(f'{ADD} %n = arith.constant 1 : i32 {RETURN}')} }}".replace(
        "%n", "%m"
    ): "before",
}


@pytest.mark.parametrize("text", PARSED)
def test_emit_holds_parsed_ir_to_the_definitions(text, tmp_path):
    module = parsed(f"func.func @f(%x: {R7}, %n: i32, %i: index) {{ {text}\n return }}")
    with pytest.raises(VerificationError, match=re.escape(PARSED[text])):
        opbuild.emit(module, tmp_path / "out.mlir")
    assert not (tmp_path / "out.mlir").exists()


def test_nothing_can_follow_a_terminator():
    def body(x):
        k.Return([x])
        with pytest.raises(BuildError, match=r"arith\.addf: the block already ends with a terminator"):
            arith.addf(x, x)

    with opbuild.module(dialects=[k.kit]):
        function = k.Function("f", ir.FunctionType.get([types.f32()], [types.f32()]), body)
        assert [op.operation.name for op in function.body.blocks[0]] == ["pykit.return"]


def test_common_slips_get_a_hint():
    weights = pytest.importorskip("numpy").ones(2)
    with opbuild.module(dialects=[k.kit]):
        x = arith.constant(1.0, F32)
        with pytest.raises(BuildError, match=r"rhs expects a value, got a NumPy array: make one with arith\.constant"):
            arith.addf(x, weights)
        with pytest.raises(BuildError, match=r"expects a type, got .*Residue.*: pass its `\.type`"):
            arith.bitcast(x, k.Residue(7))


def test_an_unreadable_name_doesnt_hide_a_dialects_ops(tmp_path):
    with opbuild.module(dialects=[k.kit]):
        opbuild.emit(ir.Module.parse(r'"other.\FF"() : () -> ()'), tmp_path / "out.mlir")
        with pytest.raises(VerificationError, match=r"pykit\.add: can't be verified beside an op whose name"):
            opbuild.emit(ir.Module.parse(r'"other.\FF"() : () -> () "pykit.add"() : () -> ()'), tmp_path / "out.mlir")
