"""The one module that imports the MLIR bindings, and the home of the differences between their versions' APIs.

How an op differs between versions is in its spec, and in its dialect's rules.
"""

from __future__ import annotations

import ctypes
import importlib
import io
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from opbuild._host import hosts

CHOICE = hosts.choose()
NAME = CHOICE.package

# jaxlib gives a new Context no dialects, and keeps the function that registers them here.
_DIALECT_REGISTRARS = {"jaxlib.mlir": "_mlir_libs._jax_mlir_ext"}


def _import_core() -> ModuleType:
    try:
        module = importlib.import_module(f"{NAME}._mlir_libs._mlir")
    except ImportError as error:
        raise hosts.unusable(CHOICE, error) from error
    if not hasattr(getattr(module, "ir", None), "InsertionPoint"):
        raise hosts.unusable(CHOICE, f"{NAME}.ir is not MLIR's")
    return module


_core = _import_core()

if TYPE_CHECKING:
    from mlir import ir as ir
else:  # The compiled module has the same classes as the host's `ir`, which also imports NumPy.
    ir = _core.ir


def submodule(name: str) -> ModuleType:
    """A module of the host, such as "passmanager". Not every host has "rewrite" or "execution_engine"."""
    try:
        return importlib.import_module(f"{NAME}.{name}")
    except ImportError as error:
        raise hosts.HostError(f"the {NAME} bindings have no usable {name} module: {error}") from error


def foreign(thing: object) -> str | None:
    """The name of the other host, if `thing` is an object of bindings other than those in use."""
    own = _package_of(ir.Value)
    return next((host for base in type(thing).__mro__ if (host := _package_of(base)) and host != own), None)


def _package_of(cls: type) -> str | None:
    package, compiled, _ = cls.__module__.partition("._mlir_libs")
    return package if compiled else None


def new_context() -> ir.Context:
    """A Context with the host's dialects. It has no thread pool, which would not survive a fork."""
    context = ir.Context()
    context.enable_multithreading(False)
    if registrar := _DIALECT_REGISTRARS.get(NAME):
        registry = ir.DialectRegistry()
        submodule(registrar).register_dialects(registry)
        context.append_dialect_registry(registry)
        context.load_all_available_dialects()
    return context


def _bare_context() -> ir.Context:
    """The base class loads no dialects, so it is quick to make."""
    return getattr(ir, "_BaseContext", ir.Context)()


@cache
def version() -> tuple[int, ...]:
    """The MLIR version. The bindings have no attribute for it, but bytecode names its producer."""
    with _bare_context(), ir.Location.unknown():
        data = io.BytesIO()
        ir.Module.create().operation.write_bytecode(data)
    producer = data.getvalue()[5:].split(b"\0")[0].decode()
    return tuple(map(int, re.findall(r"\d+", producer)))


def printing_limits(elements: int) -> dict[str, Any]:
    """The flags that leave large constants out of an op's text. Before MLIR 21, resources have none of their own."""
    return {"large_elements_limit": elements} | ({"large_resource_limit": 0} if version()[0] > 20 else {})


def resource_name(name: str) -> str:
    """One that reads back: before MLIR 21, it is printed without quotes."""
    return name if version()[0] > 20 else re.sub(r"^(?=[^A-Za-z_])|[^A-Za-z0-9_$.]", "_", name)


def print_after_passes(manager: Any, **forms: bool) -> None:
    """MLIR 19's pass manager takes no forms, and also prints before each pass."""
    manager.enable_ir_printing(**(forms if version()[0] > 19 else {}))


def _current_on_19(kind: Any) -> object:
    try:
        return kind.current
    except ValueError:
        return None


def _current(kind: type) -> Any:
    """MLIR 19 raises where later versions give None. Building asks for every op, so they skip the Python frame."""
    return partial(getattr, kind, "current") if hasattr(ir.Operation, "block") else partial(_current_on_19, kind)


active_context: Callable[[], ir.Context | None] = _current(ir.Context)
active_location: Callable[[], ir.Location | None] = _current(ir.Location)


def active_insertion_point() -> ir.InsertionPoint | None:
    try:
        return ir.InsertionPoint.current
    except ValueError:
        return None


def attributes_of(operation: ir.Operation) -> dict[str, ir.Attribute]:
    """An op's inherent and discardable attributes, by name."""
    replace_casters()
    attributes = operation.attributes
    return {(named := attributes[index]).name: named.attr for index in range(len(attributes))}


_SPELLINGS = {ir.IndexType: "index", ir.F16Type: "f16", ir.BF16Type: "bf16", ir.F32Type: "f32", ir.F64Type: "f64"}


def spelling(type: ir.Type) -> str:
    """`str(type)`, which for the commonest types is many times slower than this."""
    if isinstance(type, ir.IntegerType) and type.is_signless:
        return f"i{type.width}"
    return _SPELLINGS.get(type.__class__) or str(type)


def integer_set_attribute(integer_set: ir.IntegerSet) -> ir.Attribute:
    """MLIR 19's bindings have no class for this attribute."""
    if hasattr(ir, "IntegerSetAttr"):
        return ir.IntegerSetAttr.get(integer_set)
    return ir.Attribute.parse(f"affine_set<{integer_set}>", integer_set.context)


def dense_booleans(data: bytes) -> bytes:
    """The raw data of one-bit elements, from a byte of 0 or 1 for each. A single byte makes a splat."""
    if not data or not _packs_booleans():
        return data
    if len(data) == 1:
        return b"\xff" if data[0] else data
    return int(data.translate(bytes.maketrans(b"\0\1", b"01"))[::-1], 2).to_bytes((len(data) + 7) // 8, "little")


@cache
def _packs_booleans() -> bool:
    """Up to MLIR 22, eight one-bit elements share a byte."""
    try:
        ir.DenseElementsAttr.get(b"\1\0\1", type=ir.Type.parse("tensor<3xi1>"))
    except ValueError:
        return True
    return False


def _downcast_dense(attribute: ir.Attribute) -> ir.Attribute:
    """The class that the bindings pick for dense elements, or the base class where they have none."""
    element = ir.ShapedType(attribute.type).element_type
    if isinstance(element, ir.ComplexType):
        return ir.DenseElementsAttr(attribute)
    integral = isinstance(element, ir.IntegerType | ir.IndexType)
    return ir.DenseIntElementsAttr(attribute) if integral else ir.DenseFPElementsAttr(attribute)


def _downcast_dense_array(attribute: ir.Attribute) -> ir.Attribute:
    """The class that the bindings pick for a dense array, or the base class where they have none."""
    element = str(attribute).partition(":")[0].removeprefix("array<").removesuffix(">")
    kind = getattr(ir, f"Dense{'Bool' if element == 'i1' else element.upper()}ArrayAttr", None)
    return attribute if kind is None else kind(attribute)


def _downcast_location(kind: Callable[[ir.Location], object], thing: ir.Location | ir.Attribute) -> object:
    return kind(thing) if isinstance(thing, ir.Location) else thing


@cache
def replace_casters() -> None:
    """The bindings' own casters raise wherever dense complex numbers or an `array<f16>` is returned, or abort.

    On MLIR 24, so do those of locations, wherever one is returned as an attribute.

    This makes a Context, so it waits for whatever first builds or reads attributes.
    """
    bare = _bare_context()
    for sample, caster in (("dense<0> : tensor<i8>", _downcast_dense), ("array<i8>", _downcast_dense_array)):
        _core.register_type_caster(ir.Attribute.parse(sample, bare).typeid, replace=True)(caster)
    for kind in ir.Location.__subclasses__():
        if typeid := getattr(kind, "static_typeid", None):
            _core.register_type_caster(typeid, replace=True)(partial(_downcast_location, kind))


@cache
def stop_searching(dialect: str) -> None:
    """Give the bindings an empty Python module for a dialect that has none, as xegpu and acc don't.

    They try to import one whenever they return one of its types or values, and each failure takes 50 us.
    """
    known = getattr(_core, "globals", None)
    if known is not None and not known._check_dialect_module_loaded(dialect):
        sys.modules[f"{__name__}.{dialect}"] = ModuleType(f"{__name__}.{dialect}")
        if __name__ not in known.dialect_search_modules:
            known.append_dialect_search_prefix(__name__)


def _create_on_19(*arguments: Any) -> ir.Operation:
    return ir.Operation.create(*arguments).operation


# Takes name, result types, operands, attributes, successors, region count, location, ip and infer_type, by position.
create: Callable[..., ir.Operation]
create = cast("Any", ir.Operation.create) if hasattr(ir.Operation, "block") else _create_on_19

# Asking where a new last op stands numbers it in O(1). Left unnumbered, it makes the next dominance check renumber
# its whole block. MLIR 19 has no way to ask.
CAN_ORDER = hasattr(ir.Operation, "is_before_in_block")

# MLIR 19 leaves out an unregistered op's properties when it clones the op.
CLONES_PROPERTIES = CAN_ORDER


def block_of(operation: ir.Operation) -> ir.Block | None:
    """The block that holds an op, or None if it is detached."""
    try:
        if operation.parent is None:
            return None
    except ValueError:
        return None
    return operation.block if CAN_ORDER else ir.InsertionPoint(operation).block


def precedes(first: ir.Operation, second: ir.Operation, block: ir.Block) -> bool:
    """Whether one op of a block is before another. MLIR 19 must scan, so it assumes so beyond the block's start."""
    if CAN_ORDER:
        return first.is_before_in_block(second)
    for operation in islice(block, 64):
        if operation.operation in (first, second):
            return operation.operation != second
    return True


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address(operation: ir.Operation) -> int:
    """What identifies an op. From MLIR 22 on, `hash` reads the op's contents, and so changes with its operands."""
    capsule = cast("Any", operation)._CAPIPtr
    return cast("int", _capsule_pointer(capsule, _capsule_name(capsule)))


def following(operation: ir.Operation) -> Iterator[ir.Operation]:
    """The ops after one in its block, each in constant time. The block must not change meanwhile."""
    if hasattr(ir.InsertionPoint, "after"):
        while (after := ir.InsertionPoint.after(operation).ref_operation) is not None:
            yield (operation := after.operation)
        return
    # MLIR 19 iterates only from a block's start, but an iterator follows its next op to wherever that is moved.
    location = operation.location
    holder = create("builtin.module", [], [], None, None, 1, location, False, False)
    block = holder.regions[0].blocks.append()
    marker = create("builtin.module", [], [], None, None, 0, location, ir.InsertionPoint(block), False)
    iterator = iter(block)
    try:
        marker.move_after(operation)
        next(iterator)
    finally:
        marker.erase()
    yield from (each.operation for each in iterator)


def argument_location(argument: ir.Value) -> ir.Location | None:
    """None where the bindings can neither read nor set it, as on MLIR 19."""
    return argument.location if hasattr(ir.BlockArgument, "set_location") else None


def relocate(operation: ir.Operation, location: ir.Location) -> None:
    """Give an op a location, where the bindings can. MLIR 19's can't."""
    if cast("Any", ir.Operation).location.fset is not None:
        cast("Any", operation).location = location
