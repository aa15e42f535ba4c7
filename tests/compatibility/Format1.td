// The source of format1/. That package stands for those that users have checked in: never regenerate or edit it.
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Kept_Dialect : Dialect {
  let name = "kept";
  let cppNamespace = "::kept";
  let useDefaultTypePrinterParser = 1;
}

class Kept_Op<string mnemonic, list<Trait> traits = []> : Op<Kept_Dialect, mnemonic, traits>;

def Kept_TokenType : TypeDef<Kept_Dialect, "Token"> { let mnemonic = "token"; }

def Kept_Order : I64EnumAttr<"Order", "order", [I64EnumAttrCase<"Up", 0, "up">, I64EnumAttrCase<"Down", 4, "down">]>;
def Kept_Access : I32BitEnumAttr<"Access", "access", [
  I32BitEnumAttrCaseNone<"None", "none">, I32BitEnumAttrCaseBit<"Read", 0, "r">, I32BitEnumAttrCaseBit<"Write", 1, "w">
]> {
  let genSpecializedAttr = 0;
  let separator = ",";
}
def Kept_AccessAttr : EnumAttr<Kept_Dialect, Kept_Access, "access"> { let assemblyFormat = "`<` $value `>`"; }

def Kept_AddOp : Kept_Op<"add", [SameOperandsAndResultType]> {
  let arguments = (ins AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$lhs, AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$rhs);
  let results = (outs AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$sum);
}

def Kept_SliceOp : Kept_Op<"slice"> {
  let arguments = (ins RankedTensorOf<[F32]>:$source, Variadic<Index>:$sizes, DenseI64ArrayAttr:$static_sizes);
  let results = (outs AnyRankedTensor);
}

def Kept_MoveOp : Kept_Op<"move", [AttrSizedOperandSegments, AttrSizedResultSegments]> {
  let arguments = (ins AnyMemRef:$in, Optional<AnyVectorOfAnyRank>:$mask, Optional<Kept_TokenType>:$after,
                       Optional<AnyComplex>:$scale, VariadicOfVariadic<AnyType, "lengths">:$groups,
                       DenseI32ArrayAttr:$lengths);
  let results = (outs Optional<Kept_TokenType>:$done, Variadic<AnyType>:$rest);
}

def Kept_NoteOp : Kept_Op<"note"> {
  let arguments = (ins
    Kept_Order:$order, DefaultValuedAttr<Kept_AccessAttr, "Access::None">:$access, UnitAttr:$isFinal,
    OptionalAttr<AnyAttr>:$anything, OptionalAttr<TypedAttrInterface>:$typed, OptionalAttr<ElementsAttr>:$elements,
    OptionalAttr<I64ElementsAttr>:$indices, OptionalAttr<BoolAttr>:$flag, OptionalAttr<F32Attr>:$real,
    OptionalAttr<StrArrayAttr>:$names, OptionalAttr<SymbolNameAttr>:$label, OptionalAttr<FlatSymbolRefAttr>:$callee,
    OptionalAttr<SymbolRefAttr>:$path, OptionalAttr<TypeAttr>:$type, OptionalAttr<DictionaryAttr>:$options,
    OptionalAttr<AffineMapAttr>:$map, OptionalAttr<LocationAttr>:$place);
}

def Kept_CountOp : Kept_Op<"count"> {
  let arguments = (ins I64Prop:$start);
  let results = (outs Index:$count);
}

def Kept_EndOp : Kept_Op<"end", [Terminator]> { let arguments = (ins Variadic<AnyType>:$values); }

def Kept_ScopeOp : Kept_Op<"scope", [SingleBlockImplicitTerminator<"EndOp">]> {
  let regions = (region SizedRegion<1>:$body, VariadicRegion<AnyRegion>:$others);
}

def Kept_JumpOp : Kept_Op<"jump", [Terminator]> {
  let successors = (successor AnySuccessor:$target, VariadicSuccessor<AnySuccessor>:$others);
}
