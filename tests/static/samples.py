"""For any field, the source text of an argument that its setter accepts, and the names which that text uses."""

import re
from functools import cache
from itertools import product

import opbuild
from opbuild import ir
from opbuild._ops.constraints import holds
from opbuild._ops.fields import AttributeField, OperandField, RegionField, ResultField

SCALARS = ["i1", "i8", "i16", "i32", "i64", "i128", "si8", "si32", "ui8", "ui32", "f16", "bf16", "f32", "f64", "index"]
SHAPES = ["", *(f"{size}x" for size in (*range(1, 17), 32, 64)), *("4x" * rank for rank in range(2, 7))]
SCALABLE = [*(f"[{size}]x" for size in (1, 2, 4, 8, 16)), *(f"[{size}]x[{size}]x" for size in (1, 2, 4, 8, 16))]
TYPES = [
    *SCALARS,
    *("complex<f32>", "tuple<>", "() -> ()", "tensor<*xf32>", "memref<*xf32>", "!other.type"),
    *(f"{kind}<{shape}{scalar}>" for kind, shape, scalar in product(("tensor", "memref", "vector"), SHAPES, SCALARS)),
    *(f"vector<{shape}{scalar}>" for shape, scalar in product(SCALABLE, SCALARS)),
]
KINDS = {
    "tensor<": "TensorValue",
    "memref<": "MemRefValue",
    "vector<": "VectorValue",
    "index$": "IndexValue",
    r"[su]?i\d": "IntegerValue",
    r"b?f\d": "FloatValue",
    "": "ir.Value",
}
ATTRIBUTES = {
    **dict.fromkeys(("any", "typed", "int"), "1"),
    **dict.fromkeys(("string", "symbol_name", "flat_symbol", "symbol"), "'name'"),
    **dict.fromkeys(("elements", "int_elements"), "[1]"),
    **dict.fromkeys(("array", "dense_array"), "[]"),
    **dict.fromkeys(("bool", "unit"), "True"),
    "float": "1.5",
    "dictionary": "{}",
    "type": "a_type",
    "affine_map": "a_map",
    "integer_set": "a_set",
    "opaque": "an_attribute",
}


def spelled_in(predicate):
    """The types that a predicate names, and one of each dialect that it names."""
    head, *parts = predicate
    if head == "type":
        yield from parts
    elif head in ("dialect", "named"):
        yield from (f"!{name}" if "." in name else f"!{name}.type" for name in parts)
    for inner in (text for part in parts if isinstance(part, tuple) for text in spelled_in(part)):
        yield inner
        if head == "element":
            yield from (f"{kind}<{shape}{inner}>" for kind, shape in product(("vector", "tensor", "memref"), SHAPES))


class Samples:
    """Use it in a Context that allows unregistered dialects, inside `opbuild.module()`."""

    def __init__(self):
        self.block = ir.Operation.create("other.op", regions=1).regions[0].blocks.append()
        self.names = {
            "a_type": ("ir.Type", opbuild.types.function([], [])),
            "a_map": ("ir.AffineMap", ir.AffineMap.get_identity(1)),
            "a_set": ("ir.IntegerSet", ir.IntegerSet.get_empty(1, 0)),
            "an_attribute": ("ir.Attribute", ir.UnitAttr.get()),
            "a_block": ("ir.Block", self.block),
        }
        """Each name's annotation and value."""
        self.parse, self.satisfying = cache(self.parse), cache(self.satisfying)

    def argument(self, field, module):
        if isinstance(field, AttributeField):
            if field.form[0] in ("opaque", "type") and str(field.form[-1]).startswith(("!", "#")):
                return self.defined(field.form[-1])
            if field.form[0] != "enum":
                return ATTRIBUTES[field.form[0]]
            enum = field.form[1]
            exported = next(name for name in module.__all__ if getattr(module, name) is enum)
            return f"{module.__name__.rpartition('.')[2]}.{exported}.{next(iter(enum.__members__))}"
        if field.arity != "single":
            return "[]"
        if isinstance(field, ResultField | OperandField):
            return f"{'type' if isinstance(field, ResultField) else 'value'}_{self.satisfying(field.constraint)}"
        return "lambda: None" if isinstance(field, RegionField) else "a_block"

    def defined(self, definition):
        """The name of something that a setter takes for a dialect's type or attribute, which it knows by name."""
        name = re.sub(r"\W", "_", definition)
        if definition[0] == "!":
            self.names[f"type{name}"] = ("ir.Type", self.parse(definition))
            return f"type{name}"
        dialect, _, mnemonic = definition[1:].partition(".")
        attribute = ir.OpaqueAttr.get(dialect, mnemonic.encode(), ir.NoneType.get())
        self.names[f"attribute{name}"] = ("ir.Attribute", attribute)
        return f"attribute{name}"

    def satisfying(self, constraint):
        """The number of a type that the constraint allows, and of a value of that type."""
        for text in (*spelled_in(constraint.predicate), *TYPES):
            if (type := self.parse(text)) is not None and holds(constraint.predicate, type) is not False:
                number, value = len(self.names), self.block.add_argument(type, ir.Location.unknown())
                kind = next(kind for pattern, kind in KINDS.items() if re.match(pattern, text))
                self.names |= {f"type_{number}": ("ir.Type", type), f"value_{number}": (kind, value)}
                return number
        raise LookupError(f"no sample of {constraint}")

    def parse(self, text):
        if named := re.fullmatch(r"!(\w+)\.(.+)", text):
            # A setter knows a dialect's type by its name alone, so its parameters and its dialect can be left out.
            return ir.OpaqueType.get(*named.groups())
        try:
            return ir.Type.parse(text)
        except ir.MLIRError:
            return None
