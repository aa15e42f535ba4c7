// A type or an attribute for each feature of `assemblyFormat`, and for each way to replace C++. See kit.toml.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Dialect/LLVMIR/LLVMTypes.td"

def Kit_Dialect : Dialect {
  let name = "kit";
  let cppNamespace = "::kit";
  let useDefaultTypePrinterParser = 1;
}

class Kit_Type<string name, string word, dag arguments = (ins), string format = ""> : TypeDef<Kit_Dialect, name> {
  let mnemonic = word;
  let parameters = arguments;
  let assemblyFormat = format;
}

class Kit_Attr<string name, string word, dag arguments = (ins), string format = ""> : AttrDef<Kit_Dialect, name> {
  let mnemonic = word;
  let parameters = arguments;
  let assemblyFormat = format;
}

let cppNamespace = "::kit", genSpecializedAttr = 0 in {
  def Kit_Side : I32EnumAttr<"Side", "a side",
    [I32EnumAttrCase<"Left", 0, "left">, I32EnumAttrCase<"FarRight", 1, "far-right">]>;
  def Kit_Access : I32BitEnumAttr<"Access", "an access",
    [I32BitEnumAttrCaseNone<"None", "none">, I32BitEnumAttrCaseBit<"Read", 0, "read">,
     I32BitEnumAttrCaseBit<"Write", 1, "write">]>;
}
def Kit_SideAttr : EnumAttr<Kit_Dialect, Kit_Side, "side">;

def Kit_Token : Kit_Type<"Token", "async.token">;
def Kit_Box : Kit_Type<"Box", "box",
  (ins TypeParameter<"::mlir::Type", "What is \"inside\".">:$elementType, DefaultValuedParameter<"unsigned", "1">:$count),
  "`<` $elementType (`,` $count^)? `>`"> {
  let summary = "A box of things";
}
def Kit_Record : Kit_Type<"Record", "record", (ins StringRefParameter<>:$name, OptionalArrayRefParameter<"Type">:$fields),
  "`<` $name `,` `(` (`)`) : ($fields^ `)`)? `>`">;
def Kit_Nest : Kit_Type<"Nest", "nest", (ins Kit_Box:$bare, Kit_Box:$whole, "::mlir::LLVM::LLVMPointerType":$pointer),
  "`<` $bare `,` qualified($whole) `,` qualified($pointer) `>`">;
def Kit_Lanes : Kit_Type<"Lanes", "lanes", (ins "::mlir::VectorType":$vector, AnyTypeOf<[F16, F32]>:$sum),
  "`<` $vector `->` $sum `>`">;
def Kit_Grid : Kit_Type<"Grid", "grid", (ins ArrayRefParameter<"int64_t">:$shape),
  "`<` custom<DimensionList>($shape) `>`">;

def Kit_Scalars : Kit_Attr<"Scalars", "scalars",
  (ins "int8_t":$small, "bool":$flag, APFloatParameter<"">:$ratio, "AffineMap":$map, "Attribute":$anything),
  "`<` params `>`">;
def Kit_Options : Kit_Attr<"Options", "options",
  (ins "SideAttr":$side, OptionalArrayRefParameter<"int64_t">:$sizes, OptionalParameter<"IntegerAttr">:$from,
       DefaultValuedParameter<"Side", "Side::Left">:$otherSide, OptionalParameter<"Access">:$access,
       OptionalParameter<"DenseI32ArrayAttr">:$order, OptionalParameter<"SymbolRefAttr">:$callee),
  "`<` struct(params) `>`">;
def Kit_Mode : Kit_Attr<"Mode", "mode", (ins EnumParameter<Kit_Access>:$access), "`(` $access `)`">;
def Kit_Zero : Kit_Attr<"Zero", "zero", (ins AttributeSelfTypeParameter<"">:$type, "int":$bits), "`<` $bits `>`">;

// These need kit.toml.

def Kit_Dims : ArrayRefParameter<"int64_t"> {
  let parser = "parseDims($_parser)";
  let printer = "printDims($_printer, $_self)";
}
def Kit_Gather : Kit_Attr<"Gather", "gather", (ins Kit_Dims:$offsetDims, "int64_t":$axis), "`<` struct(params) `>`">;
def Kit_Span : Kit_Attr<"Span", "span", (ins "int":$low, "int":$high), "`<` $low custom<Bounds>(ref($low), $high) `>`">;
def Kit_Paint : Kit_Attr<"Paint", "paint", (ins "::kit::Colour":$colour), "`<` $colour `>`">;

let hasCustomAssemblyFormat = 1 in {
  def Kit_Dot : Kit_Attr<"DotDimensions", "dot", (ins Kit_Dims:$batchDims, Kit_Dims:$contractingDims)>;
  def Kit_Layout : Kit_Attr<"Layout", "layout", (ins "int64_t":$batch, "int64_t":$feature, Kit_Dims:$spatial)>;
  def Kit_Table : Kit_Type<"Table", "table", (ins ArrayRefParameter<"StringRef">:$names, ArrayRefParameter<"Type">:$types)>;
}

def Kit_Buffer : DialectType<Kit_Dialect, CPred<"::llvm::isa<BufferType>($_self)">, "a buffer">;

def Kit_PackOp : Op<Kit_Dialect, "pack"> {
  let arguments = (ins Optional<AnyTypeOf<[F32, Kit_Buffer]>>:$source, OptionalAttr<Kit_Dot>:$dims,
    OptionalAttr<Kit_SideAttr>:$side, OptionalAttr<TypeAttrOf<Kit_Record>>:$record,
    OptionalAttr<TypedArrayAttrBase<Kit_Span, "spans">>:$spans);
  let results = (outs Kit_Box:$box);
}
