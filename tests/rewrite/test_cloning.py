"""`rewrite.clone` and `rewrite.inline`."""

import pytest

import opbuild
from opbuild import BuildError, ir, rewrite, types
from opbuild.dialects import arith, cf, func, scf, tensor
from tests.rewrite.support import CHAIN, first, function, names, parse
from tests.support import arguments, generic

MODULES = {
    "several blocks": """func.func @f(%c: i1, %x: i32) -> i32 {
        cf.cond_br %c, ^a(%x : i32), ^b
        ^a(%y: i32): return %y : i32
        ^b: cf.br ^a(%x : i32) }""",
    "a use before its definition": """%a = "my.use"(%b, %a) : (i1, i8) -> i8
        "my.holder"() ({ "my.use"(%b) : (i1) -> () }) : () -> ()
        %b = "my.make"() {note = "kept"} : () -> i1""",
    "native properties": "llvm.func @f(%x: i32) { %0 = llvm.add %x, %x overflow<nsw> : i32\n llvm.return }",
    "properties of unknown ops": """%a = "my.outer"() <{level = 1}> ({
        %b = "my.inner"() <{level = 2}> {note = "kept"} : () -> i1
        "my.end"(%b) : (i1) -> () }) : () -> i1
        "my.use"(%a) <3 : i8> : (i1) -> ()""",
    "a function that comes later": """func.func @f() { %0 = func.constant @g : () -> ()\n return }
        func.func @g() { return }""",
    "locations": CHAIN,
}


def located(module):
    return module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True)


@pytest.mark.parametrize("name", MODULES)
def test_a_module_cloned_op_by_op_is_the_same(name):
    source, mapping = parse(MODULES[name]), {}
    with source.context, opbuild.module(loc=source.operation.location) as copy:
        for operation in source.body:
            rewrite.clone(operation, mapping)
    assert located(copy) == located(source)


def test_blocks_are_cloned_through_the_mapping():
    source = parse(MODULES["several blocks"])
    original = first(source, func.FuncOperation)

    def body(*values):
        entry, *others = original.body.blocks
        mapping = {entry: ir.InsertionPoint.current.block}
        mapping |= {block: opbuild.add_block(list(block.arguments.types)) for block in others}
        for block in original.body.blocks:
            mapping |= zip(block.arguments, mapping[block].arguments, strict=True)
        for block in original.body.blocks:
            for operation in block:
                rewrite.clone(operation, mapping, ip=ir.InsertionPoint(mapping[block]))

    with source.context, opbuild.module() as copy:
        original.to_builder().body(body).build()
    assert generic(copy) == generic(source)


def test_operands_and_captured_values_are_mapped_and_results_recorded():
    with arguments("index", "f32", "f32") as (n, x, y):
        loop = scf.ForOperationBuilder().lower_bound(n).upper_bound(n).step(n).init_args([x]).infer_result()
        loop = loop.region(lambda i, total: arith.addf(total, x)).build()
        mapping = {x: y}
        copy = rewrite.clone(loop, mapping)
        assert isinstance(copy, scf.ForOperation)
        assert (copy.init_args, opbuild.captured(copy), opbuild.captured(loop)) == ([y], [y], [x])
        old, new = (first(each, arith.AddFOperation) for each in (loop, copy))
        arguments_of = {each: list(each.region.blocks[0].arguments) for each in (loop, copy)}
        inner = dict(zip([old.result, *arguments_of[loop]], [new.result, *arguments_of[copy]], strict=True))
        assert mapping == {x: y, loop.result: copy.result, **inner}


@pytest.mark.parametrize(
    ("replacement", "complaint"),
    [("foreign", "out of scope"), ("half", "arith.addf"), ("junk", "expects a value, got 3")],
)
def test_a_refused_clone_changes_nothing(replacement, complaint):
    with arguments("f32", "f16") as (x, half):
        foreign = []
        with opbuild.module() as _other:
            opbuild.function(types.f32(), name="g")(foreign.append)
        total = arith.addf(x, x).owner
        mapping = {x: {"foreign": foreign[0], "half": half, "junk": 3}[replacement]}
        with pytest.raises(BuildError, match=complaint):
            rewrite.clone(total, mapping)
        assert (len(ir.InsertionPoint.current.block.operations), len(mapping), list(half.uses)) == (1, 1, [])


def test_a_captured_value_must_be_in_scope_at_the_copy():
    with arguments("index") as (n,):
        loop = scf.for_(0, 4, 1, [arith.constant(0, types.index())], lambda i, total: arith.addi(total, n))[0].owner
        bounds = list(loop.operands)

        def other(m):
            rewrite.clone(loop, dict.fromkeys(bounds, m))

        with opbuild.module(), pytest.raises(BuildError, match=r"rewrite\.clone: scf\.for .*out of scope"):
            opbuild.function(types.index())(other)


def test_a_mapped_type_that_would_crash_the_verifier_is_refused():
    with arguments("tensor<2x2xf32>", "tensor<f32>") as (x, scalar):
        joined = tensor.concat([x, x], 1).owner
        with pytest.raises(BuildError, match=r"tensor\.concat: dim"):
            rewrite.clone(joined, {x: scalar})


def test_inline_gives_what_the_region_yields():
    module = parse(
        CHAIN + function("%r = call @f(%y, %x) : (i32, i32) -> i32\n return %r : i32").replace("@f(%x", "@g(%x")
    )
    callee, call = first(module, func.FuncOperation), first(module, func.CallOperation)
    mapping = {}
    results = rewrite.inline(callee.body, call.operands, mapping, ip=ir.InsertionPoint(call.operation))
    assert mapping[first(callee, arith.MulIOperation).result] == results[0]
    rewrite.replace(call, results)
    rewrite.erase(callee)
    expected = function("%a = arith.addi %y, %x : i32\n %b = arith.muli %a, %a : i32\n return %b : i32")
    assert generic(module) == generic(parse(expected.replace("@f", "@g")))


def test_inline_refuses_what_it_cannot_do():
    module = parse(MODULES["several blocks"])
    body, branch = first(module, func.FuncOperation).body, first(module, cf.CondBranchOperation)
    given = list(body.blocks[0].arguments)
    with ir.InsertionPoint(branch.operation):
        for region, values, complaint in [
            (body, given, "expects one block, got 3"),
            (body.blocks[0], given, "cf.cond_br, which branches"),
            (body.blocks[1], given[:1], r"expects values of the block's types, \(i32\), got \(i1\)"),
            (branch, given, "expects a region or a block"),
        ]:
            with pytest.raises(BuildError, match=complaint):
                rewrite.inline(region, values)


def test_copies_are_undone_when_a_pattern_declines():
    module = parse(CHAIN)
    callee, before = first(module, func.FuncOperation), generic(module)

    def tries(op: arith.MulIOperation):
        rewrite.erase(rewrite.clone(op))
        rewrite.clone(op, {op.lhs: rewrite.clone(first(module, arith.AddIOperation)).result})
        rewrite.clone(callee, ip=ir.InsertionPoint(module.body))

    assert rewrite.apply(module, [tries]) == 0
    assert generic(module) == before


def test_an_inline_that_fails_halfway_leaves_nothing():
    with arguments("i32", "index") as (x, n):
        scf.for_(n, n, n, lambda i: (arith.addi(i, i), arith.addi(x, x), None)[2])
        block = ir.InsertionPoint.current.block
        with pytest.raises(BuildError, match="expects a value"):
            rewrite.inline(first(block, scf.ForOperation).region, [n], {x: "junk"})
        assert names(block) == ["scf.for", "arith.addi", "arith.addi", "scf.yield"]


def test_a_view_as_a_key_is_refused_since_it_would_never_be_found():
    module = parse(CHAIN)
    total, product = first(module, arith.AddIOperation), first(module, arith.MulIOperation)
    with pytest.raises(BuildError, match="mapping expects values or blocks as its keys"):
        rewrite.clone(product, {total: total.lhs}, ip=ir.InsertionPoint(product.operation))


def test_a_region_that_to_builder_copies_keeps_the_properties_of_unknown_ops():
    module = parse('func.func @f() { "my.op"() <{level = 1}> : () -> ()\n return }')
    copy = first(module, func.FuncOperation).to_builder().sym_name("g").build(ip=ir.InsertionPoint(module.body))
    assert "<{level = 1 : i64}>" in str(copy)


def test_inline_does_not_drop_the_ops_in_a_terminator():
    module = parse("""func.func @f(%t: tensor<1xf32>, %n: index) {
      scf.forall (%i) in (1) shared_outs(%o = %t) -> tensor<1xf32> { scf.forall.in_parallel {
        tensor.parallel_insert_slice %t into %o[0] [1] [1] : tensor<1xf32> into tensor<1xf32> } }
      return }""")
    loop, given = first(module, scf.ForallOperation), list(first(module, func.FuncOperation).body.blocks[0].arguments)
    with ir.InsertionPoint(loop.operation):
        with pytest.raises(BuildError, match="whose ops would be lost"):
            rewrite.inline(loop.region, given[::-1])
        assert rewrite.inline(loop.region, given[::-1], {}) == ()
