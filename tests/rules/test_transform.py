import pytest

import opbuild
from opbuild import BuildError, MissingFieldError, attributes, types
from opbuild.dialects import transform
from tests.support import assert_ir, only_22

OP, VALUE, COUNT = "!transform.any_op", "!transform.any_value", "!transform.param<i64>"


def scheduled(body):
    with opbuild.module(attributes=lambda: {"transform.with_named_sequence": attributes.unit()}) as module:
        signature, consumed = types.function([types.parse(OP)], []), [{"transform.consumed": attributes.unit()}]
        transform.named_sequence("main", signature, body=body, arg_attrs=consumed)
    return module


def result_types(build):
    found = []

    def body(root):
        results = opbuild.OperatorResult.of(build(root)).result
        found.extend(str(each.type) for each in results)

    scheduled(body)
    return found


def test_a_schedule_needs_no_types():
    def body(root):
        matmul = transform.structured_match(root, ops=["linalg.matmul"])
        tiled, _, _ = transform.structured_tile_using_for(matmul, [2, 0, 4])
        transform.structured_vectorize(tiled, [2, 8, 4])

    expected = f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @main(%root: {OP} {{transform.consumed}}) {{
        %0 = transform.structured.match ops{{["linalg.matmul"]}} in %root : ({OP}) -> {OP}
        %1:3 = transform.structured.tile_using_for %0 tile_sizes [2, 0, 4] : ({OP}) -> ({OP}, {OP}, {OP})
        transform.structured.vectorize %1#0 vector_sizes [2, 8, 4] : {OP}
        transform.yield
      }} }}"""
    assert_ir(scheduled(body), expected)


def count():
    return transform.param_constant(4)


def handle_to(name, root):
    return transform.cast(root, types.parse(f'!transform.op<"{name}">'))


DEFAULTS = {
    "a loop for a size that is a value": (lambda h: transform.structured_tile_using_for(h, [count(), 0]), [OP] * 2),
    "no loops": (lambda h: transform.structured_tile_using_for(h, [0]), [OP]),
    "stated": (
        lambda h: transform.structured_tile_using_for(h, [2, 4], tiled_linalg_op=h.type, loops=[h.type] * 2),
        [OP] * 3,
    ),
    "partly stated": (
        lambda h: transform.structured_tile_using_for(h, [2], loops=[types.parse('!transform.op<"scf.for">')]),
        [OP, '!transform.op<"scf.for">'],
    ),
    "scalable": (lambda h: transform.structured_tile_using_for(h, [2, 4], scalable_sizes=[False, True]), [OP] * 3),
    "a builder": (
        lambda h: transform.TileUsingForOperationBuilder().target(h).mixed_sizes([1, 2]).infer_result().build(),
        [OP] * 3,
    ),
    "forall": (lambda h: transform.structured_tile_using_forall(h, tile_sizes=[8]), [OP] * 2),
    "a reduction": (transform.structured_tile_reduction_using_for, [OP] * 4),
    "greedy packing": (lambda h: transform.structured_pack_greedily(h, [8, 8, 8]), [OP]),
    "a value": (lambda h: transform.get_result(h, [0]), [VALUE]),
    "a type": (lambda h: transform.get_type(transform.get_result(h, [0])), ["!transform.type"]),
    "a count": (transform.num_associations, [COUNT]),
    "an integer": (lambda h: transform.param_constant(attributes.integer(1, types.i8())), ["!transform.param<i8>"]),
    "a string": (lambda h: transform.param_constant("x"), ["!transform.any_param"]),
    "merged": (lambda h: transform.merge_handles([count(), count()]), [COUNT]),
    "replicated": (lambda h: transform.replicate(h, [count(), h]), [COUNT, OP]),
    "one kind of op": (
        lambda h: transform.bufferization_empty_tensor_to_alloc_tensor(handle_to("tensor.empty", h)),
        ['!transform.op<"bufferization.alloc_tensor">'],
    ),
    "foreach": (lambda h: transform.foreach([h, count()], body=lambda op, n: (n, op)), [COUNT, OP]),
    "a nested sequence": (lambda h: transform.sequence(root=h, body=lambda op: op), [OP]),
    "alternatives": (lambda h: transform.alternatives(scope=h, alternatives=[lambda op: op] * 2), [OP]),
    "a matcher": (lambda h: transform.match_structured(h, body_region=transform.match_structured_rank), [COUNT]),
}


@pytest.mark.parametrize("case", DEFAULTS)
def test_result_types(case):
    build, expected = DEFAULTS[case]
    assert result_types(build) == expected


@only_22
@pytest.mark.parametrize(("forall", "loops"), [(False, 2), (True, 1)])
def test_fusion_counts_its_loops(forall, loops):
    assert result_types(lambda h: transform.structured_fuse(h, [4, 0, 8], use_forall=forall)) == [OP] * (1 + loops)


def test_every_op_that_takes_one_handle_builds_from_that_alone():
    def needs(spec):
        fields = [field for field in spec.fields if field.required and field not in spec.results]
        return [(field.name, hasattr(field, "constraint") and field.constraint.summary) for field in fields]

    builders = [each for each in vars(transform).values() if hasattr(each, "infer_result")]
    one_handle = [("target", "TransformHandleTypeInterface instance")]
    builders = [each for each in builders if needs(each._spec) == one_handle and not each._spec.differs_on]
    assert len(builders) > 20
    for builder in builders:
        assert result_types(lambda root, builder=builder: builder().target(root).infer_result().build()), builder


def test_a_sequence_at_the_top_is_given_the_root():
    with opbuild.module() as module:
        transform.sequence(body=lambda root: transform.print(target=root))
    assert_ir(module, f"transform.sequence failures(propagate) {{ ^bb(%r: {OP}): transform.print %r : {OP} }}")


def test_what_nothing_tells_must_be_stated():
    with pytest.raises(TypeError, match="results"):
        scheduled(lambda h: transform.split_handle(h))
    with pytest.raises(MissingFieldError, match="missing tiled_linalg_op, loops"):
        scheduled(lambda h: transform.TileUsingForOperationBuilder().target(h).mixed_sizes([2]).build())
    with pytest.raises(BuildError, match="expected number of loops"):
        scheduled(lambda h: transform.structured_tile_using_for(h, [2, 4], loops=[h.type]))
