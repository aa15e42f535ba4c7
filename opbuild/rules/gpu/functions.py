"""The functions of the gpu dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from opbuild._build.calls import call
from opbuild._errors import BuildError, blame
from opbuild._host.bindings import ir
from opbuild._ops.values import Body, IndexKind, IntegerKind, Operand, OtherKind, as_sequence
from opbuild._static.annotations import TypeLike
from opbuild._static.parameters import Attributes, IndexLike, Integer, SymbolLike
from opbuild.rules._shapes import Location, Point

_Size: TypeAlias = IndexLike
_Tokens: TypeAlias = "Sequence[Operand[OtherKind]]"
_Bytes: TypeAlias = "Integer | Operand[IntegerKind] | None"
_Count: TypeAlias = "Integer | Operand[IndexKind | IntegerKind]"
_Name: TypeAlias = "str | ir.Attribute | None"


# fmt: off
def launch(
    *, grid: Sequence[_Size], block: Sequence[_Size], body: Body, cluster: Sequence[_Size] | None = None,
    async_dependencies: _Tokens = (), dynamic_shared_memory_size: _Bytes = None, module: _Name = None,
    function: _Name = None, workgroup_attributions: int | None = None, async_token: TypeLike | None = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value | None:
    """Build `gpu.launch`.

    Args:
        grid: how many blocks there are: one to three sizes, each an integer or a value. The rest are 1.
        block: likewise, how many threads a block has.
        cluster: likewise, the size of a cluster of blocks.
        body: a function of x, y and z of each of: the block's id, the thread's id, the grid's size, the block's size
            and, with `cluster`, the cluster's id and size.
        async_dependencies: the tokens to wait for.
        dynamic_shared_memory_size: how many bytes of shared memory a block gets.
        module: the name of the `gpu.module` that outlining makes.
        function: the name of the kernel that outlining makes.
        workgroup_attributions: how many of the further arguments of an `opbuild.Region` are workgroup buffers.
        async_token: `gpu.async_token_type()`, to launch without waiting.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The token, if there is one.
    """
    name = "gpu.launch"
    return call(
        name, loc, ip, async_dependencies=async_dependencies,
        **_sizes(name, "grid", grid), **_sizes(name, "block", block),
        **({} if cluster is None else _sizes(name, "cluster", cluster)),
        body=body, dynamic_shared_memory_size=dynamic_shared_memory_size, module=module, function=function,
        workgroup_attributions=workgroup_attributions, async_token=async_token, discardable=attributes,
    )


def launch_func(
    *, kernel: SymbolLike, grid: Sequence[_Count], block: Sequence[_Count], kernel_operands: Sequence[Operand] = (),
    cluster: Sequence[_Count] | None = None, async_dependencies: _Tokens = (),
    dynamic_shared_memory_size: _Bytes = None, async_object: Operand | None = None,
    async_token: TypeLike | None = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value | None:
    """Build `gpu.launch_func`.

    Args:
        kernel: the names of a `gpu.module` and of a kernel in it.
        grid: how many blocks there are: one to three sizes, each an integer or a value. The rest are 1.
        block: likewise, how many threads a block has.
        cluster: likewise, the size of a cluster of blocks.
        kernel_operands: the kernel's arguments.
        async_dependencies: the tokens to wait for.
        dynamic_shared_memory_size: how many bytes of shared memory a block gets.
        async_object: the stream to launch on, in place of tokens.
        async_token: `gpu.async_token_type()`, to launch without waiting.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The token, if there is one.
    """
    name = "gpu.launch_func"
    return call(
        name, loc, ip, async_dependencies=async_dependencies,
        **_sizes(name, "grid", grid), **_sizes(name, "block", block),
        **({} if cluster is None else _sizes(name, "cluster", cluster)),
        kernel_operands=kernel_operands, kernel=kernel, dynamic_shared_memory_size=dynamic_shared_memory_size,
        async_object=async_object, async_token=async_token, discardable=attributes,
    )
# fmt: on


def _sizes(op: str, name: str, listed: object) -> dict[str, object]:
    """The fields for x, y and z."""
    with blame(f"{op}: {name}"):
        sizes = as_sequence(listed, "a list of one to three sizes")
    if not 1 <= len(sizes) <= 3:
        raise BuildError(f"{op}: {name} expects a list of one to three sizes, got {len(sizes)}")
    return {f"{name}_size_{axis}": size for axis, size in zip("xyz", [*sizes, 1, 1], strict=False)}
