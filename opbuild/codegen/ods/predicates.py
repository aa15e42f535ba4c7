"""Compiles ODS type constraints to terms. C++ that isn't recognised becomes ("unknown",), which rejects nothing."""

from __future__ import annotations

import re
from collections.abc import Callable

from opbuild.codegen.ods import terms
from opbuild.codegen.ods.records import Record, Records, instances, unqualified
from opbuild.codegen.ods.terms import ANY, NEVER, UNKNOWN, all_of, any_of, negate
from opbuild.codegen.schema import Constraint, Term

_MAX_SUMMARY = 160

_RANKED: Term = ("ranked",)
_SCALABLE: Term = ("scalable",)
_SOME_DIALECT_TYPE = all_of([("is", "dialect"), UNKNOWN])


def _some(*choices: Term) -> Term:
    """Holds for some, but not all, of the types that satisfy one of the choices."""
    return all_of([any_of(choices), UNKNOWN])


# C++ classes that no TypeDef describes, or that are builtin.
_CLASSES: dict[str, Term] = {
    "TensorType": ("is", "tensor"),
    "RankedTensorType": all_of([("is", "tensor"), _RANKED]),
    "UnrankedTensorType": all_of([("is", "tensor"), negate(_RANKED)]),
    "BaseMemRefType": ("is", "memref"),
    "MemRefType": all_of([("is", "memref"), _RANKED]),
    "UnrankedMemRefType": all_of([("is", "memref"), negate(_RANKED)]),
    "VectorType": ("is", "vector"),
    "FixedVectorType": all_of([("is", "vector"), negate(_SCALABLE)]),
    "ScalableVectorType": all_of([("is", "vector"), _SCALABLE]),
    "ShapedType": ("is", "shaped"),
    "IntegerType": ("is", "integer"),
    "FloatType": ("is", "float"),
    "ComplexType": ("is", "complex"),
    "TupleType": ("is", "tuple"),
    "FunctionType": ("is", "function"),
    "IndexType": ("type", "index"),
    "NoneType": ("type", "none"),
    "BFloat16Type": ("type", "bf16"),
    "FloatTF32Type": ("type", "tf32"),
    "LLVM::LLVMPointerType": ("dialect", "llvm.ptr"),
    "LLVM::LLVMStructType": ("dialect", "llvm.struct"),
    "LLVM::LLVMArrayType": ("dialect", "llvm.array"),
    "LLVM::LLVMFunctionType": ("dialect", "llvm.func"),
    "LLVM::LLVMTargetExtType": ("dialect", "llvm.target"),
    "LLVM::LLVMTokenType": ("type", "!llvm.token"),
    "LLVM::LLVMVoidType": ("type", "!llvm.void"),
    "gpu::AsyncTokenType": ("type", "!gpu.async.token"),
    "gpu::MMAMatrixType": ("dialect", "gpu.mma_matrix"),
    "gpu::SparseDnTensorHandleType": ("type", "!gpu.sparse.dntensor_handle"),
    "gpu::SparseSpMatHandleType": ("type", "!gpu.sparse.spmat_handle"),
    "gpu::SparseSpGEMMOpHandleType": ("type", "!gpu.sparse.spgemmop_handle"),
    "pdl::PDLType": ("dialect", "pdl"),
    "spirv::ArrayType": ("dialect", "spirv.array"),
    "spirv::CooperativeMatrixType": ("dialect", "spirv.coopmatrix"),
    "spirv::ImageType": ("dialect", "spirv.image"),
    "spirv::MatrixType": ("dialect", "spirv.matrix"),
    "spirv::PointerType": ("dialect", "spirv.ptr"),
    "spirv::RuntimeArrayType": ("dialect", "spirv.rtarray"),
    "spirv::SampledImageType": ("dialect", "spirv.sampled_image"),
    "spirv::StructType": ("dialect", "spirv.struct"),
    "spirv::TensorArmType": ("dialect", "spirv.arm.tensor"),
    "quant::QuantizedType": _SOME_DIALECT_TYPE,
    "transform::TransformHandleTypeInterface": _SOME_DIALECT_TYPE,
    "transform::TransformParamTypeInterface": _SOME_DIALECT_TYPE,
    "transform::TransformValueHandleTypeInterface": _SOME_DIALECT_TYPE,
}

_SIGNS = {"Signless": "i", "Signed": "si", "Unsigned": "ui"}
_SHAPED = r"cast<(?:Shaped|Vector|Tensor|RankedTensor|MemRef|BaseMemRef)Type>\(@\)"

# Patterns over normalised C++, in which `@` is the type under test.
_LEAVES: dict[str, Callable[[re.Match[str]], Term]] = {
    r"true": lambda _: ANY,
    r"false": lambda _: NEVER,
    r"@\.isIndex\(\)": lambda _: ("type", "index"),
    r"@\.isInteger\(\)": lambda _: ("is", "integer"),
    r"@\.isInteger\((\d+)\)": lambda m: ("type", *(sign + m[1] for sign in _SIGNS.values())),
    r"@\.is(Signless|Signed|Unsigned)Integer\(\)": lambda m: ("is", m[1].lower()),
    r"@\.is(Signless|Signed|Unsigned)Integer\((\d+)\)": lambda m: ("type", _SIGNS[m[1]] + m[2]),
    r"@\.isSignlessIntOrIndex\(\)": lambda _: ("is", "signless", "index"),
    r"@\.is(B?F16|T?F32|F64|F80|F128)\(\)": lambda m: ("type", m[1].lower()),
    r"@\.isFloat(\dE\dM\d\w*)\(\)": lambda m: ("type", f"f{m[1]}"),
    r"isa<Float(\dE\dM\d\w*|16|32|64|80|128)Type>\(@\)": lambda m: ("type", f"f{m[1]}"),
    r"@\.hasTrait<ValueSemantics>\(\)": lambda _: ("is", "value_semantics"),
    _SHAPED + r"\.hasRank\(\)": lambda _: _RANKED,
    _SHAPED + r"\.hasStaticShape\(\)": lambda _: ("static",),
    _SHAPED + r"\.isScalable\(\)": lambda _: _SCALABLE,
    _SHAPED + r"\.getRank\(\)==(\d{1,9})": lambda m: ("rank", int(m[1])),
    _SHAPED + r"\.getRank\(\)>=(\d{1,9})": lambda m: ("min_rank", int(m[1])),
    _SHAPED + r"\.getRank\(\)>(\d{1,9})": lambda m: ("min_rank", int(m[1]) + 1),
    _SHAPED + r"\.getNumElements\(\)==(\d{1,18})": lambda m: ("size", int(m[1])),
    r"cast<LLVM::LLVMPointerType>\(@\)\.getAddressSpace\(\)==(\d+)": lambda m: (
        "type",
        "!llvm.ptr" if m[1] == "0" else f"!llvm.ptr<{m[1]}>",
    ),
    r'cast<transform::OperationType>\(@\)\.getOperationName\(\)==("[\w.]+")': lambda m: (
        "type",
        f"!transform.op<{m[1]}>",
    ),
    r"LLVM::isCompatibleOuterType\(@\)": lambda _: any_of(
        [("is", "signless"), _some(("is", "float", "vector", "dialect"))]
    ),
    r"LLVM::isCompatibleFloatingPointType\(@\)": lambda _: _some(("is", "float", "dialect")),
    r"LLVM::isCompatibleVectorType\(@\)": lambda _: _some(("is", "vector", "dialect")),
    r"sparse_tensor::getSparseTensorEncoding\(@\)": lambda _: _some(("is", "tensor", "dialect")),
}

_ELEMENT = rf"(?:{_SHAPED}|cast<ComplexType>\(@\))\.getElementType\(\)"

# These dialects print their types by hand, but always by mnemonic.
_PRINT_MNEMONICS = ("llvm", "pdl")


class Constraints:
    """Compiles the type constraints of one dump."""

    def __init__(self, records: Records) -> None:
        own = [record for record in instances(records, "TypeDef") if record.child("dialect").text("name") != "builtin"]
        # An override may yet give these a name, which `definitions.linking` then puts in their place.
        named = [name for name in map(sole_class, instances(records, "DialectType")) if name]
        self._classes: dict[str, Term] = {unqualified(name): ("class", unqualified(name)) for name in named}
        self._classes |= {_cpp_class(record): _type_def(record, own) for record in own} | _CLASSES
        # Inside its dialect's namespace, a bare `IntegerType` may be the dialect's own.
        self._ambiguous = {record.text("cppClassName") for record in own} & _CLASSES.keys()
        self._compiled: dict[str, Term] = {}

    def compile(self, constraint: Record) -> Constraint:
        term = self.predicate(constraint.child("predicate"))
        spelling = _spelling(constraint)
        summary = summarize(constraint) or spelling or ("any type" if term == ANY else "a type that the op accepts")
        # A dialect's own printer may not use the mnemonic, but that is the best guess for a result.
        fixed = terms.fixed(term) or (spelling if spelling and _is_bare(constraint) else None)
        return Constraint(summary, term, terms.kinds(term), fixed)

    def predicate(self, record: Record) -> Term:
        if record.name not in self._compiled:
            self._compiled[record.name] = self._predicate(record)
        return self._compiled[record.name]

    def _predicate(self, record: Record) -> Term:
        if record.is_a("CPred"):
            code = record.text("predExpr")
            return UNKNOWN if self._ambiguous & set(re.findall(r"[<,]\s*(\w+)", code)) else self._code(_normalise(code))
        children = record.children("children")
        if record.is_a("And"):
            return all_of(map(self.predicate, children))
        if record.is_a("Or"):
            return any_of(map(self.predicate, children))
        if len(children) != 1:
            return UNKNOWN
        if record.is_a("Neg"):
            return negate(self.predicate(children[0]))
        if _substitutes(record, _ELEMENT):
            return terms.element(self.predicate(children[0]))
        # ShapedContainerType binds the element type to a lambda's parameter.
        wrapper = _normalise(record.text("prefix") + "%" + record.text("suffix"))
        if re.fullmatch(rf"\[\]\(TypeelementType\)\{{return%;\}}\({_ELEMENT}\)", wrapper) and _substitutes(
            children[0], "elementType"
        ):
            return terms.element(all_of(map(self.predicate, children[0].children("children"))))
        return UNKNOWN

    def _code(self, code: str) -> Term:
        if len(_split(code, "?")) > 1:
            return UNKNOWN
        for operator, combine in (("||", any_of), ("&&", all_of)):
            if len(parts := _split(code, operator)) > 1:
                return combine(map(self._code, parts))
        if code.startswith("(") and code.endswith(")") and _balanced(code[1:-1]):
            return self._code(code[1:-1])
        if code.startswith("!") and len(_split(code, "=")) == 1 and code.endswith(")"):
            return negate(self._code(code[1:]))
        for pattern, make in _LEAVES.items():
            if match := re.fullmatch(pattern, code):
                return make(match)
        if match := re.fullmatch(r"isa<([\w:,]+)>\(@\)|@\.isa<([\w:,]+)>\(\)", code):
            return any_of(self._classes.get(name, UNKNOWN) for name in (match[1] or match[2]).split(","))
        return UNKNOWN


def sole_class(constraint: Record) -> str | None:
    """The C++ class that a constraint names, if it asks for nothing else and is no TypeDef or AttrDef."""
    code = "".join(constraint.child("predicate").text("predExpr").split())
    named = re.fullmatch(r"\(*(?:[\w:]*isa<([\w:]+)>\(\$_self\)|\$_self\.isa<([\w:]+)>\(\))\)*", code)
    return (named[1] or named[2]).removeprefix("::") if named and not constraint.is_a("AttrOrTypeDef") else None


def builtin_class(name: str) -> Term | None:
    """What holds for the types of a builtin C++ class, such as "VectorType"."""
    return None if "::" in name else _CLASSES.get(name)


def summarize(constraint: Record) -> str:
    """A constraint's summary, on one short line."""
    text = " ".join(constraint.text("summary").split())
    return text if len(text) <= _MAX_SUMMARY else text[:_MAX_SUMMARY].rpartition(" ")[0] + " ..."


def _cpp_class(record: Record) -> str:
    return unqualified(
        record.text("cppType") or f"{record.child('dialect').text('cppNamespace')}::{record.text('cppClassName')}"
    )


def _spelling(record: Record) -> str | None:
    """The text `!dialect.mnemonic`, if the record defines a dialect's type that has a mnemonic."""
    if not record.is_a("TypeDef") or not re.fullmatch(r"[A-Za-z][\w.]*", mnemonic := record.text("mnemonic")):
        return None
    name = record.child("dialect").text("name")
    return None if name == "builtin" else f"!{name}.{mnemonic}"


def _is_bare(record: Record) -> bool:
    """Whether nothing follows a type's mnemonic."""
    return not (record.dag("parameters") or record.number("hasCustomAssemblyFormat") or record.text("assemblyFormat"))


def _type_def(record: Record, others: list[Record]) -> Term:
    dialect, spelling = record.child("dialect"), _spelling(record)
    name = dialect.text("name")
    if spelling is None:
        # Unless an override names it, all that is known is which types it is not.
        siblings = [each[1:] for each in map(_spelling, others) if each and each.startswith(f"!{name}.")]
        excluded = negate(("dialect", *siblings)) if siblings else ANY
        return all_of([("class", _cpp_class(record)), ("dialect", name), excluded])
    if not (dialect.number("useDefaultTypePrinterParser") or name in _PRINT_MNEMONICS):
        return all_of([("named", spelling[1:]), ("dialect", name)])
    return ("type", spelling) if _is_bare(record) else ("dialect", spelling.removeprefix("!"))


def _normalise(code: str) -> str:
    return re.sub(r"\s+|(?<![\w:])(?:::)?(?:mlir|llvm)::|(?<![\w>:])::", "", code).replace("$_self", "@")


def _substitutes(record: Record, replacement: str) -> bool:
    return (
        record.is_a("SubstLeaves")
        and record.text("pattern") == "$_self"
        and re.fullmatch(replacement, _normalise(record.text("replacement"))) is not None
    )


def _depths(code: str) -> list[int]:
    """How many brackets are open after each character."""
    depth = 0
    return [depth := depth + (character in "([{") - (character in ")]}") for character in code]


def _balanced(code: str) -> bool:
    return min(_depths(code), default=0) >= 0


def _split(code: str, operator: str) -> list[str]:
    """The pieces between the occurrences of an operator that are outside all brackets."""
    depths = _depths(code)
    cuts = [match.start() for match in re.finditer(re.escape(operator), code) if depths[match.start()] == 0]
    starts = [0, *(cut + len(operator) for cut in cuts)]
    return [code[start:end] for start, end in zip(starts, [*cuts, len(code)], strict=True)]
