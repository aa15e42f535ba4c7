"""The functions of the gpu dialect that a declared signature can't describe."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias, overload

from opbuild._build.calls import call
from opbuild._errors import BuildError, DuplicateFieldError, blame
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
@overload
def launch(
    *, grid: Sequence[_Size], block: Sequence[_Size], body: Body, cluster: Sequence[_Size] | None = None,
    async_dependencies: _Tokens = (), dynamic_shared_memory_size: _Bytes = None, module: _Name = None,
    function: _Name = None, workgroup_attributions: int | None = None, async_token: TypeLike | None = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value | None: ...
@overload
def launch(
    async_dependencies: _Tokens, grid_size_x: _Size, grid_size_y: _Size, grid_size_z: _Size,
    block_size_x: _Size, block_size_y: _Size, block_size_z: _Size,
    *, body: Body, cluster_size_x: _Size | None = None, cluster_size_y: _Size | None = None,
    cluster_size_z: _Size | None = None, dynamic_shared_memory_size: _Bytes = None, module: _Name = None,
    function: _Name = None, workgroup_attributions: int | None = None, async_token: TypeLike | None = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value | None: ...
def launch(
    async_dependencies: object = (), grid_size_x: object = None, grid_size_y: object = None, grid_size_z: object = None,
    block_size_x: object = None, block_size_y: object = None, block_size_z: object = None,
    *, body: object, grid: object = None, block: object = None, cluster: object = None,
    cluster_size_x: object = None, cluster_size_y: object = None, cluster_size_z: object = None,
    dynamic_shared_memory_size: object = None, module: object = None, function: object = None,
    workgroup_attributions: object = None, async_token: object = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value | None:
    """Build `gpu.launch`.

    Args:
        grid: how many blocks there are: one to three sizes, each an integer or a value. The rest are 1.
        block: likewise, how many threads a block has.
        cluster: likewise, the size of a cluster of blocks.
        body: a function of no parameters, or of x, y and z of each of: the block's id, the thread's id, the grid's
            size, the block's size and, with `cluster`, the cluster's id and size.
        async_dependencies: the tokens to wait for.
        dynamic_shared_memory_size: how many bytes of shared memory a block gets.
        module: the name of the `gpu.module` that outlining makes.
        function: the name of the kernel that outlining makes.
        workgroup_attributions: how many of the further arguments of an `opbuild.Region` are workgroup buffers.
        async_token: `gpu.async_token_type()`, to launch without waiting.
        grid_size_x: in place of `grid`, its size along x.
        grid_size_y: in place of `grid`, its size along y.
        grid_size_z: in place of `grid`, its size along z.
        block_size_x: in place of `block`, its size along x.
        block_size_y: in place of `block`, its size along y.
        block_size_z: in place of `block`, its size along z.
        cluster_size_x: in place of `cluster`, its size along x.
        cluster_size_y: in place of `cluster`, its size along y.
        cluster_size_z: in place of `cluster`, its size along z.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The token, if there is one.
    """
    name = "gpu.launch"
    return call(
        name, loc, ip, async_dependencies=async_dependencies,
        **_sizes(name, "grid", grid, grid_size_x, grid_size_y, grid_size_z),
        **_sizes(name, "block", block, block_size_x, block_size_y, block_size_z),
        **_sizes(name, "cluster", cluster, cluster_size_x, cluster_size_y, cluster_size_z),
        body=body, dynamic_shared_memory_size=dynamic_shared_memory_size, module=module, function=function,
        workgroup_attributions=workgroup_attributions, async_token=async_token, discardable=attributes,
    )


@overload
def launch_func(
    *, kernel: SymbolLike, grid: Sequence[_Count], block: Sequence[_Count], kernel_operands: Sequence[Operand] = (),
    cluster: Sequence[_Count] | None = None, async_dependencies: _Tokens = (),
    dynamic_shared_memory_size: _Bytes = None, async_object: Operand | None = None,
    async_token: TypeLike | None = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value | None: ...
@overload
def launch_func(
    async_dependencies: _Tokens, grid_size_x: _Count, grid_size_y: _Count, grid_size_z: _Count,
    block_size_x: _Count, block_size_y: _Count, block_size_z: _Count, kernel_operands: Sequence[Operand],
    kernel: SymbolLike,
    *, cluster_size_x: _Count | None = None, cluster_size_y: _Count | None = None, cluster_size_z: _Count | None = None,
    dynamic_shared_memory_size: _Bytes = None, async_object: Operand | None = None,
    async_token: TypeLike | None = None,
    attributes: Attributes | None = None, loc: Location = None, ip: Point = None,
) -> ir.Value | None: ...
def launch_func(
    async_dependencies: object = (), grid_size_x: object = None, grid_size_y: object = None, grid_size_z: object = None,
    block_size_x: object = None, block_size_y: object = None, block_size_z: object = None,
    kernel_operands: object = (), kernel: object = None,
    *, grid: object = None, block: object = None, cluster: object = None,
    cluster_size_x: object = None, cluster_size_y: object = None, cluster_size_z: object = None,
    dynamic_shared_memory_size: object = None, async_object: object = None, async_token: object = None,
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
        grid_size_x: in place of `grid`, its size along x.
        grid_size_y: in place of `grid`, its size along y.
        grid_size_z: in place of `grid`, its size along z.
        block_size_x: in place of `block`, its size along x.
        block_size_y: in place of `block`, its size along y.
        block_size_z: in place of `block`, its size along z.
        cluster_size_x: in place of `cluster`, its size along x.
        cluster_size_y: in place of `cluster`, its size along y.
        cluster_size_z: in place of `cluster`, its size along z.
        attributes: attributes that the op doesn't declare, by name.

    Returns:
        The token, if there is one.
    """
    name = "gpu.launch_func"
    return call(
        name, loc, ip, async_dependencies=async_dependencies,
        **_sizes(name, "grid", grid, grid_size_x, grid_size_y, grid_size_z),
        **_sizes(name, "block", block, block_size_x, block_size_y, block_size_z),
        **_sizes(name, "cluster", cluster, cluster_size_x, cluster_size_y, cluster_size_z),
        kernel_operands=kernel_operands, kernel=kernel, dynamic_shared_memory_size=dynamic_shared_memory_size,
        async_object=async_object, async_token=async_token, discardable=attributes,
    )
# fmt: on


def _sizes(op: str, name: str, listed: object, *each: object) -> dict[str, object]:
    """The fields for x, y and z, from a list or from three arguments."""
    sizes: Sequence[object] = each
    if listed is not None:
        if any(size is not None for size in each):
            raise DuplicateFieldError(f"{op}: {name} is given both as a list and size by size")
        with blame(f"{op}: {name}"):
            sizes = as_sequence(listed, "a list of one to three sizes")
        if not 1 <= len(sizes) <= 3:
            raise BuildError(f"{op}: {name} expects a list of one to three sizes, got {len(sizes)}")
    return {f"{name}_size_{axis}": size for axis, size in zip("xyz", [*sizes, 1, 1], strict=False)}
