"""Works out what an op's ODS traits mean for building it."""

from __future__ import annotations

from collections.abc import Iterator

from opbuild.codegen.ods.records import Record, Records, instances
from opbuild.codegen.ods.relations import relations
from opbuild.codegen.schema import Op, Relation, Value

_FLAGS = {
    "AttrSizedOperandSegments": "operand_segments",
    "AttrSizedResultSegments": "result_segments",
    "SameVariadicOperandSize": "same_variadic_operands",
    "SameVariadicResultSize": "same_variadic_results",
    "FirstAttrDerivedResultType": "attribute_result",
    "InferTypeOpInterface": "custom_inference",
    "IsTerminator": "terminator",
    "NoTerminator": "no_terminator",
    "SingleBlock": "single_block",
    "SingleBlockImplicitTerminator": "single_block",
    "HasOnlyGraphRegion": "graph_regions",
    "IsIsolatedFromAbove": "isolated",
    "SymbolOpInterface": "symbol",
    "SymbolTable": "symbol_table",
    "ConstantLike": "constant",
    "FunctionOpInterface": "function",
}

# What passes read. Unlike `_FLAGS`, these don't tell that an op's verifier is safe.
_PASS_FLAGS = {
    "AlwaysSpeculatableImplTrait": "speculatable",
    "AutomaticAllocationScope": "allocation_scope",
    "BranchOpInterface": "branch",
    "CallableOpInterface": "callee",
    "CallOpInterface": "call",
    "IsCommutative": "commutative",
    "IsIdempotent": "idempotent",
    "IsInvolution": "involution",
    "LinalgOp": "structured",
    "LoopLikeOpInterface": "loop",
    "RecursivelySpeculatableImplTrait": "recursively_speculatable",
    "RegionBranchOpInterface": "region_branch",
    "ReturnLike": "return_like",
}
_EFFECTS = {"Read": "reads", "Write": "writes", "Allocate": "allocates", "Free": "frees"}

# Native traits that verify nothing, or that check before they cast. Any other may crash on bad input.
_SAFE = frozenset(_FLAGS) | {
    "AffineScope",
    "AlwaysSpeculatableImplTrait",
    "AutomaticAllocationScope",
    "Elementwise",
    "HasParent",
    "HasRecursiveMemoryEffects",
    "IsCommutative",
    "IsIdempotent",
    "IsInvolution",
    "MemRefsNormalizable",
    "NoRegionArguments",
    "RecursivelySpeculatableImplTrait",
    "ResultsAreFloatLike",
    "ReturnLike",
    "SameOperandsAndResultElementType",
    "SameOperandsAndResultShape",
    "SameOperandsAndResultType",
    "SameOperandsElementType",
    "SameOperandsShape",
    "SameTypeOperands",
    "Scalarizable",
    "SignedOp",
    "Tensorizable",
    "UnsignedOp",
    "UsableInSpecConstantOp",
    "Vectorizable",
}

# Predicate traits from ODS's own library, which run once the types that they cast have been checked.
_SAFE_PREDICATES = ("AllMatchSameOperatorTrait", "TypesMatchWith")

# Ops with a hand-written type constraint that crashes on some types.
_UNSAFE_OPS = frozenset({"xegpu.create_mem_desc"})


def verifying_interfaces(records: Records) -> frozenset[str]:
    """The interfaces that have a verifier. `DeclareOpInterfaceMethods` does not copy it, so it is found by name."""
    return frozenset(_name(record) for record in instances(records, "OpInterface") if record.text("verify"))


class Traits:
    """The traits of one op, given its record and its fields."""

    def __init__(self, record: Record, op: Op) -> None:
        self._record = record
        self._op = op
        self._traits = list(_flatten(record.children("traits")))
        self._names = {_name(trait) for trait in self._traits}

    def flags(self, verifying: frozenset[str]) -> tuple[str, ...]:
        """The op's `Op.traits`."""
        flags = {_FLAGS[name] for name in self._names & _FLAGS.keys()}
        if self._infers():
            flags.add("infers")
        if self._verifies(verifying):
            flags.add("custom_verifier")
        flags |= {_PASS_FLAGS[name] for name in self._names & _PASS_FLAGS.keys()}
        if "getSpeculatability" in self._record.text("extraClassDeclaration"):
            flags -= {"speculatable", "recursively_speculatable"}
        return tuple(sorted(flags | self._effect_flags()))

    def terminator(self) -> str | None:
        """The C++ class of the implicit terminator, as ODS spells it."""
        return next(self._arguments("SingleBlockImplicitTerminator"), None)

    def parents(self) -> list[str]:
        """The C++ classes of the ops that may hold this one, as ODS spells them. Empty if any may."""
        return [name.strip() for names in self._arguments("HasParent") for name in names.split(",")]

    def returns(self) -> bool:
        """Whether the op is a terminator that is declared, or named, as a function's return."""
        named = self._op.name.rpartition(".")[2] == "return"
        return "IsTerminator" in self._names and (named or "ReturnLike" in self._names)

    def _arguments(self, name: str) -> Iterator[str]:
        """The template arguments of each trait of this name."""
        for trait in self._traits:
            if _name(trait) == name:
                yield trait.text("trait").partition("<")[2].rpartition(">")[0].strip()

    def same_types(self) -> tuple[tuple[str, ...], ...]:
        operands, results = _labels(self._op.operands, "operand"), _labels(self._op.results, "result")
        groups = []
        if "SameOperandsAndResultType" in self._names:
            groups.append([*operands, *results])
        if "SameTypeOperands" in self._names:
            groups.append(operands)
        # On a list of values, the predicates below compare whole lists.
        values = (*self._op.operands, *self._op.results)
        scalars = {value.name for value in values if value.arity in ("single", "optional")}
        scalars |= {attribute.name for attribute in self._op.attributes}
        for trait in self._traits:
            if trait.is_a("AllTypesMatch"):
                groups.append([name for name in trait.strings("values") if name in scalars])
            elif trait.is_a("TypesMatchWith") and _is_identity(trait):
                groups.append([name for name in (trait.text("lhs"), trait.text("rhs")) if name in scalars])
        lists = {value.name for value in values} - scalars
        kept = (tuple(dict.fromkeys(group)) for group in groups if len(set(group)) > 1 or lists & set(group))
        return tuple(dict.fromkeys(kept))

    def relations(self) -> tuple[Relation, ...]:
        labels = {"Operand": _labels(self._op.operands, "operand"), "Result": _labels(self._op.results, "result")}
        return relations(self._op, self._traits, self._names, labels)

    def _infers(self) -> bool:
        """Mirrors the rule by which mlir-tblgen adds InferTypeOpInterface to ops that don't declare it."""
        op = self._op
        if "InferTypeOpInterface" in self._names:
            return True
        if "InferTypeOpInterface" not in self._record.records:
            return False
        if not op.results or any(result.arity != "single" for result in op.results):
            return False
        if "SameOperandsAndResultType" in self._names:
            return any(operand.arity == "single" for operand in op.operands)
        results = _labels(op.results, "result")
        known = {operand.name for operand in op.operands} | {attribute.name for attribute in op.attributes}
        for label, (_, result) in zip(results, self._record.dag("results"), strict=True):
            if result and unwrap(result).text("builderCall"):
                known.add(label)
        for _ in results:
            for trait in self._traits:
                if trait.is_a("AllTypesMatch") and known & set(trait.strings("values")):
                    known.update(trait.strings("values"))
                elif trait.is_a("TypesMatchWith") and trait.text("lhs") in known:
                    known.add(trait.text("rhs"))
        return known.issuperset(results)

    def _verifies(self, verifying: frozenset[str]) -> bool:
        if self._record.number("hasVerifier") or self._record.number("hasRegionVerifier"):
            return True
        if self._op.name in _UNSAFE_OPS:
            return True
        if any(trait.is_a("PredOpTrait") and not trait.is_a(*_SAFE_PREDICATES) for trait in self._traits):
            return True
        if any(trait.is_a("TypesMatchWith") and not _is_identity(trait) for trait in self._traits):
            return True
        return any(
            _name(trait) in verifying if trait.is_a("InterfaceTrait") else _name(trait) not in _SAFE
            for trait in self._traits
            if trait.is_a("NativeTrait")
        )

    def _effect_flags(self) -> set[str]:
        """Empty if the op's effects are left to C++, or not stated at all."""
        stating = [trait for trait in self._traits if _name(trait) == "MemoryEffectOpInterface"]
        if not all(trait.is_a("SideEffectsTraitBase") for trait in stating):
            return set()
        listed = [(effect, "") for trait in stating for effect in trait.children("effects")]
        listed += [(effect, f":{label}") for label, field in self._fields() for effect in field.children("decorators")]
        flags = set()
        for effect, target in listed:
            if effect.is_a("MemoryEffect"):
                if (word := _EFFECTS.get(effect.text("effect").rpartition("::")[2])) is None:
                    return set()
                flags.add(word + target)
        if "HasRecursiveMemoryEffects" in self._names:
            return flags | {"recursive_effects" if flags else "recursively_pure"}
        return flags or ({"pure"} if stating else set())

    def _fields(self) -> Iterator[tuple[str, Record]]:
        """Each argument and result, with its label."""
        for dag, labels in (
            ("arguments", iter(_labels(self._op.operands, "operand"))),
            ("results", iter(_labels(self._op.results, "result"))),
        ):
            for name, field in self._record.dag(dag):
                if field:
                    yield next(labels) if unwrap(field).is_a("TypeConstraint") else name, field


def unwrap(field: Record) -> Record:
    """The constraint inside `Arg<...>` or `Res<...>`."""
    return field.child("constraint") if field.is_a("OpVariable") else field


def _flatten(traits: list[Record]) -> Iterator[Record]:
    for trait in traits:
        if trait.is_a("TraitList"):
            yield from _flatten(trait.children("traits"))
        else:
            yield trait
            yield from _flatten(trait.children("baseInterfaces"))


def _name(trait: Record) -> str:
    """The trait's C++ class, without namespace or template arguments."""
    return trait.text("trait").partition("<")[0].removesuffix("::Trait").rpartition("::")[2]


def _labels(values: tuple[Value, ...], role: str) -> list[str]:
    return [value.name or f"{role}#{index}" for index, value in enumerate(values)]


def _is_identity(trait: Record) -> bool:
    return trait.text("transformer") == "$_self" and "std::equal_to<>()" in trait.child("predicate").text("predExpr")
