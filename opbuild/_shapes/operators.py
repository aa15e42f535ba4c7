"""Which op each operator and comparison is short for, by the kind of its elements. A refusal is a `Mismatch`."""

from __future__ import annotations

from typing import Final, Literal, TypeAlias

from opbuild._errors import Mismatch, shorten

Kind: TypeAlias = Literal["bool", "signed", "unsigned", "index", "float", "complex"]

# NumPy would give a result of another element type wherever there is no op.
_COLUMNS: Final[tuple[Kind, ...]] = ("bool", "signed", "unsigned", "float", "complex")
_TABLE: Final = """
    +       arith.ori    arith.addi        arith.addi    arith.addf  complex.add
    -       .            arith.subi        arith.subi    arith.subf  complex.sub
    *       arith.andi   arith.muli        arith.muli    arith.mulf  complex.mul
    /       .            .                 .             arith.divf  complex.div
    //      .            arith.floordivsi  arith.divui   arith.divf  .
    %       .            arith.remsi       arith.remui   arith.remf  .
    **      .            math.ipowi        math.ipowi    math.powf   complex.pow
    &       arith.andi   arith.andi        arith.andi    .           .
    |       arith.ori    arith.ori         arith.ori     .           .
    ^       arith.xori   arith.xori        arith.xori    .           .
    <<      .            arith.shli        arith.shli    .           .
    >>      .            arith.shrsi       arith.shrui   .           .
    ~       arith.xori   arith.xori        arith.xori    .           .
    neg     .            arith.subi        arith.subi    arith.negf  complex.neg
    abs     none         math.absi         none          math.absf   complex.abs
    pos     .            none              none          none        none
    ==      arith.cmpi   arith.cmpi        arith.cmpi    arith.cmpf  complex.eq
    !=      arith.cmpi   arith.cmpi        arith.cmpi    arith.cmpf  complex.neq
    order   arith.cmpi   arith.cmpi        arith.cmpi    arith.cmpf  .
    max     arith.ori    arith.maxsi       arith.maxui   arith.maximumf  .
    min     arith.andi   arith.minsi       arith.minui   arith.minimumf  .
    sum     .            arith.addi        arith.addi    arith.addf  complex.add
    mean    .            .                 .             arith.addf  complex.add
    softmax .            .                 .             math.exp    .
"""
_OPS: Final = {
    name: dict(zip(_COLUMNS, ops, strict=True)) for name, *ops in map(str.split, _TABLE.strip().splitlines())
}
_ADVICE: Final = {("/", "signed"): "use //, or ", ("-", "bool"): "use ^, or ", ("neg", "bool"): "use ~, or "}

# The kinds of element from which a Python number can take its type.
HOSTS: Final[dict[str, tuple[Kind, ...]]] = {
    "bool": ("bool",),
    "int": ("signed", "unsigned", "index", "float", "complex"),
    "float": ("float", "complex"),
    "complex": ("complex",),
}
METHODS: Final = {
    "add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>",
}  # fmt: skip
# The symbol, and the row of the table.
UNARY: Final = {"neg": ("-", "neg"), "pos": ("+", "pos"), "abs": ("abs", "abs"), "invert": ("~", "~")}
COMPARISONS: Final = {"equal": "==", "not_equal": "!="} | dict.fromkeys(
    ("less", "less_equal", "greater", "greater_equal"), "order"
)


def op_of(operation: str, kind: Kind, operand: object) -> str:
    """The op at the heart of an operation, or "none" if it gives its operand back."""
    row = "signed" if kind == "index" else kind
    if (op := _OPS[operation][row]) == ".":
        advice = _ADVICE.get((operation, row), "")
        raise Mismatch(f"doesn't take the elements of {shorten(operand)}: {advice}convert them first")
    return op


def check_number(number: str, kind: Kind, operand: object) -> None:
    """Refuse a class of Python number that would change the element type."""
    if kind not in HOSTS[number]:
        article = "an" if number == "int" else "a"
        raise Mismatch(f"can't combine {shorten(operand)} with {article} {number}, since elements are never promoted")
