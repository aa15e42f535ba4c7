"""What the generator knows about ops, whichever front end it came from.

Names are the source's own; the naming stage makes Python names of them. Predicates and attribute forms are terms:
nested tuples of strings and numbers, which are stored as JSON arrays and printed into generated code as they are.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

Term: TypeAlias = "tuple[str | int | Term | None, ...]"

Arity: TypeAlias = Literal["single", "optional", "variadic", "segments"]
"""How many values a field takes. "segments" is ODS's `VariadicOfVariadic`: a list of lists."""

Kind: TypeAlias = Literal["tensor", "memref", "vector", "index", "integer", "float", "other"]
"""What a type checker knows about a value. "other" is any type that is none of the six."""

Tie: TypeAlias = Literal["element", "same_element", "bool", "same"]
Relation: TypeAlias = tuple[Tie, str, str]
"""How the types of two fields are related, which only static types use:

element        the second's type is the first's element type
same_element   they have one element type, where a scalar is its own element
bool           the second has the first's shape, and i1 for its element
same           they have one type or, if they are lists, one list of types; only overrides say this
"""


@dataclass(frozen=True)
class Constraint:
    """A constraint on the type of an operand or result, or of each member of a variadic one."""

    summary: str = "any type"
    predicate: Term = ("any",)
    """Evaluated by `opbuild._ops.constraints`."""
    kinds: tuple[Kind, ...] = ()
    """Every kind that may satisfy the predicate. Empty when all may."""
    fixed: str | None = None
    """The one type that satisfies it, as MLIR spells it, where there is just one and the spelling is known."""


@dataclass(frozen=True)
class Value:
    """An operand or a result."""

    name: str
    """Empty where ODS leaves the field unnamed."""
    constraint: Constraint = Constraint()
    arity: Arity = "single"
    sizes_attribute: str | None = None
    """For "segments", the attribute that holds the inner lengths. It is left out of `Op.attributes`."""
    differs_on: tuple[int, ...] = ()
    """The major MLIR versions on which setting this field is an error."""


@dataclass(frozen=True)
class Attribute:
    """An inherent attribute or a native property."""

    name: str
    form: Term = ("any",)
    """How Python values convert; `opbuild._codecs` lists the forms."""
    summary: str = ""
    presence: Literal["required", "optional", "defaulted"] = "required"
    native: bool = False
    """A native property: `Operation.create` can't set it, and `op.attributes` doesn't show it."""
    discardable: bool = False
    """The op's C++ reads it although ODS doesn't list it, so MLIR keeps it with the discardable attributes."""
    differs_on: tuple[int, ...] = ()
    cpp_class: str = field(default="", compare=False)
    """The class of the dialect's attribute or type that it holds, or that each of its items does."""


@dataclass(frozen=True)
class Region:
    name: str
    variadic: bool = False
    differs_on: tuple[int, ...] = ()


@dataclass(frozen=True)
class Successor:
    name: str
    variadic: bool = False


@dataclass(frozen=True)
class Op:
    name: str
    """With its dialect: "tensor.expand_shape"."""
    definition: str
    """The record's name: "Tensor_ExpandShapeOp"."""
    results: tuple[Value, ...] = ()
    operands: tuple[Value, ...] = ()
    regions: tuple[Region, ...] = ()
    successors: tuple[Successor, ...] = ()
    attributes: tuple[Attribute, ...] = ()
    traits: tuple[str, ...] = ()
    """Sorted, and only those that opbuild acts on:

    infers             MLIR infers the result types
    custom_inference   ... with hand-written C++ (the op declares the interface), which may crash on bad input
    custom_verifier    hand-written C++ verifies the op, its own or an interface's, and may crash on bad input
    attribute_result   the result type comes from the first attribute (FirstAttrDerivedResultType)
    operand_segments, result_segments                 needs operandSegmentSizes, resultSegmentSizes
    same_variadic_operands, same_variadic_results     the variadic fields share their values equally
    terminator, no_terminator, single_block, graph_regions, isolated, symbol, symbol_table
    constant           ConstantLike
    function           FunctionOpInterface: the entry block's arguments are the inputs of its function type
    pure               has no memory effect, so may be erased when unused
    recursively_pure   is pure if all that its regions hold is
    reads, writes, allocates, frees                   its effects; "reads:memref" is one on that field
    recursive_effects  has those, and the effects of all that its regions hold
    speculatable, recursively_speculatable            may run where it otherwise wouldn't
    loop, branch, region_branch, call, callee, structured     it declares that interface
    commutative, idempotent, involution, return_like, allocation_scope
    """
    terminator: str | None = None
    """The name of the op that ends its blocks, where ODS says (SingleBlockImplicitTerminator) or, for a function,
    where its dialect has one op that returns from it."""
    same_types: tuple[tuple[str, ...], ...] = ()
    """Groups of fields that have one type. An unnamed field appears as "operand#N" or "result#N"."""
    differs_on: tuple[int, ...] = ()
    """The major MLIR versions on which the op is absent or incompatible."""
    relations: tuple[Relation, ...] = ()
    """Fields go by the same labels as in `same_types`."""
    summary: str = ""
    """The op's own one-line description. The schemas that opbuild ships leave it out."""


@dataclass(frozen=True)
class Case:
    symbol: str
    value: int
    keyword: str
    """As the IR spells it."""


@dataclass(frozen=True)
class Enum:
    name: str
    """The C++ class's name, without its namespace."""
    namespace: str
    """The C++ namespace, such as "mlir::arith"."""
    cases: tuple[Case, ...]
    separator: str | None = None
    """What joins the keywords of a bit enum; None for a plain enum."""

    @property
    def key(self) -> str:
        """What identifies it across dialects: "mlir::arith::FastMathFlags"."""
        return f"{self.namespace}::{self.name}"


@dataclass(frozen=True)
class Parameter:
    """Of a type or an attribute."""

    name: str
    type: str
    """In C++."""
    default: str = ""
    """In C++. Empty if the parameter is required."""
    summary: str = ""
    parsers: tuple[str, ...] = ()
    """If C++ of its own parses it, the names of its record and of that record's class."""
    constraint: Constraint | None = None
    self_type: bool = False
    """It is the attribute's own type, which follows a colon."""
    quoted: bool = False
    """Several flags of its enum are written in one string."""


@dataclass(frozen=True)
class Definition:
    """A TypeDef or an AttrDef, or a C++ class that a constraint names."""

    sigil: str
    """`!` for a type, `#` for an attribute."""
    mnemonic: str
    cpp_class: str
    parameters: tuple[Parameter, ...] = ()
    format: str | None = ""
    """Its `assemblyFormat`. None if the syntax is C++."""
    summary: str = ""


@dataclass(frozen=True)
class Dialect:
    name: str
    ops: tuple[Op, ...]
    enums: tuple[Enum, ...] = ()
    """Those that its ops' attributes use, its own or another dialect's."""
    namespace: str = ""
    definitions: tuple[Definition, ...] = ()
    other_enums: tuple[Enum, ...] = ()
    """Those that no op uses, but a definition's parameter or an override may name."""


def enums_used(ops: Iterable[Op]) -> list[str]:
    """The keys of the enums that the ops' attributes use, sorted."""
    keys = set()
    for op in ops:
        for attribute in op.attributes:
            form = attribute.form
            while form[0] == "array" and isinstance(form[1], tuple):
                form = form[1]
            if form[0] == "enum":
                keys.add(str(form[1]))
    return sorted(keys)
