"""An OpDef as a spec: the fields that generated code declares, each of which checks its own argument."""

from __future__ import annotations

from typing import cast

from opbuild._attr_type import AttrType
from opbuild._errors import Mismatch, describe, expects, shorten
from opbuild._host.bindings import ir
from opbuild._ops import spec
from opbuild._ops.fields import Arity, AttributeField, Field, OperandField, ResultField, TypedField
from opbuild._ops.values import as_type, as_value
from opbuild.tensorflow._attributes import CODECS, DeclaredCodec, is_placeholder
from opbuild.tensorflow._dtypes import REFERENTS, dtype_of, either, element_of
from opbuild.tensorflow._tensors import TensorCodec

NAME = "_mlir_name"
DEVICE = "_mlir_device"


class Attr(AttributeField):
    """`default` is an attribute's text, and `allowed` holds strings or dtypes. A list's `minimum` is of its length."""

    def __init__(
        self,
        name: str,
        kind: int,
        *,
        key: str | None = None,
        is_list: bool = False,
        required: bool = False,
        default: str | None = None,
        allowed: tuple[str, ...] = (),
        minimum: int | None = None,
        typed_by: str | None = None,
    ) -> None:
        """`typed_by` is the key of the attribute that holds a tensor's dtype."""
        super().__init__(name, ("tensorflow", kind, is_list), "required" if required else "defaulted", key=key)
        self.kind, self.is_list, self.default = AttrType(kind), is_list, default
        self.allowed, self.minimum, self.typed_by = allowed, minimum, typed_by
        self._codec = DeclaredCodec(TensorCodec(typed_later=True) if typed_by else CODECS[self.kind], is_list)

    def check(self, argument: object) -> object:
        snapshot = super().check(argument)
        if is_placeholder(snapshot) or (not self.allowed and self.minimum is None):
            return snapshot
        value = self.codec.read(snapshot) if isinstance(snapshot, ir.Attribute) else snapshot
        items = cast("list[object]", value) if self.is_list else [value]
        if self.minimum is not None and self.is_list and len(items) < self.minimum:
            raise Mismatch(f"expects a list of at least {self.minimum}, got one of {len(items)}")
        if self.minimum is not None and isinstance(value, int) and value < self.minimum:
            raise expects(f"at least {self.minimum}", value)
        for item in items if self.allowed else ():
            item = CODECS[self.kind].read(item) if isinstance(item, ir.Attribute) else item
            if isinstance(item, ir.Type) and dtype_of(item) not in self.allowed:
                raise Mismatch(f"expects {either(self.allowed)}, got {item}")
            if isinstance(item, str) and item not in self.allowed:
                raise expects(either(tuple(map(describe, self.allowed))), item)
        return snapshot


class Arg(TypedField):
    """An input or an output. Its element types come from `dtype`, or from the attribute whose key is given."""

    def __init__(
        self,
        name: str,
        dtype: str | None = None,
        *,
        type_attr: str | None = None,
        number_attr: str | None = None,
        type_list_attr: str | None = None,
        is_ref: bool = False,
    ) -> None:
        arity: Arity = "variadic" if number_attr or type_list_attr else "single"
        super().__init__(name, arity=arity, required=isinstance(self, OperandField))
        self.dtype, self.is_ref = dtype, is_ref
        self.type_attr, self.number_attr, self.type_list_attr = type_attr, number_attr, type_list_attr
        # `Spec` narrows these to what the attributes allow.
        self.allowed: tuple[str, ...] = (dtype,) if dtype else ()
        self.minimum = 0

    def check_type(self, type: ir.Type) -> None:
        element = element_of(type)
        if self.is_ref and element not in REFERENTS:
            raise Mismatch(f"expects a reference, such as the output of VariableV2, got {shorten(type)}")
        if element is None or (self.allowed and REFERENTS.get(element, element) not in self.allowed):
            wanted = either(self.allowed) if self.allowed else "a type that TensorFlow has"
            raise Mismatch(f"expects a tensor of {wanted}, got {shorten(type)}")


class Input(Arg, OperandField):
    def check(self, argument: object) -> object:
        snapshot = Field.check(self, argument)
        if (count := len(self.members(snapshot))) < self.minimum:
            raise Mismatch(f"expects a list of at least {self.minimum}, got one of {count}")
        return snapshot

    def check_one(self, argument: object) -> object:
        self.check_type(as_value(argument).type)
        return argument


class Output(Arg, ResultField):
    check = Field.check

    def check_one(self, argument: object) -> object:
        self.check_type(as_type(argument))
        return argument


class Spec(spec.Spec):
    """Adds what every node has: a last result and last operands for control, and a name."""

    can_recheck = False  # A node's view hides its control result, and reads its counts from attributes.

    def __init__(self, name: str, *fields: Arg | Attr) -> None:
        self.control = ResultField("control", required=False)
        self.control_inputs = OperandField("control_inputs", arity="variadic", required=False)
        self.node_name = AttributeField("name", ("string",), "optional", key=NAME)
        super().__init__(name, *fields, self.control, self.control_inputs, self.node_name)
        self.inputs = [field for field in fields if isinstance(field, Input)]
        self.outputs = [field for field in fields if isinstance(field, Output)]
        self.attrs = {field.key: field for field in fields if isinstance(field, Attr)}
        for arg in (*self.inputs, *self.outputs):
            if types := arg.type_attr or arg.type_list_attr:
                arg.allowed = self.attrs[types].allowed
            if count := arg.number_attr or arg.type_list_attr:
                arg.minimum = self.attrs[count].minimum or 0
