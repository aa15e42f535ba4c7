// The source of format2/ and format3/. Those stand for packages that users have checked in: never regenerate or edit them.
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Held_Dialect : Dialect {
  let name = "held";
  let cppNamespace = "::held";
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

class Held_Op<string mnemonic, list<Trait> traits = []> : Op<Held_Dialect, mnemonic, traits>;

def Held_QueueType : TypeDef<Held_Dialect, "Queue"> {
  let mnemonic = "queue";
  let parameters = (ins "::mlir::Type":$item, "unsigned":$depth);
  let assemblyFormat = "`<` $item `,` $depth `>`";
}

def Held_RateAttr : AttrDef<Held_Dialect, "Rate"> {
  let mnemonic = "rate";
  let parameters = (ins "int64_t":$hertz);
  let assemblyFormat = "`<` $hertz `>`";
}

def Held_BlendOp : Held_Op<"blend", [SameOperandsAndResultType]> {
  let summary = "Mixes two \"signals\"";
  let arguments = (ins FloatLike:$dry, FloatLike:$wet);
  let results = (outs FloatLike:$mixed);
}

def Held_SilentOp : Held_Op<"silent", [TypesMatchWith<"mask", "signal", "mask", "::getI1SameShape($_self)">]> {
  let arguments = (ins FloatLike:$signal);
  let results = (outs BoolLike:$mask);
}

class Held_ElementOf<string whole, string part>
    : TypesMatchWith<"element", whole, part, "::llvm::cast<TensorType>($_self).getElementType()">;

def Held_SampleOp : Held_Op<"sample", [Held_ElementOf<"signal", "value">]> {
  let arguments = (ins AnyRankedTensor:$signal, Index:$at);
  let results = (outs AnyType:$value);
}

def Held_PatchOp : Held_Op<"patch", [Held_ElementOf<"signal", "value">, AllTypesMatch<["signal", "patched"]>]> {
  let arguments = (ins AnyType:$value, AnyRankedTensor:$signal);
  let results = (outs AnyRankedTensor:$patched);
}

def Held_ConvertOp : Held_Op<"convert"> {
  let arguments = (ins AnyTypeOf<[F16, F32, I8]>:$input);
  let results = (outs AnyFloat:$output);
}

def Held_OpenOp : Held_Op<"open"> {
  let arguments = (ins
    Held_RateAttr:$rate, DenseI64ArrayAttr:$taps, I64ArrayAttr:$channels, StrAttr:$attributes,
    OptionalAttr<SymbolRefAttr>:$device, OptionalAttr<I32ElementsAttr>:$gains, OptionalAttr<TypeAttr>:$sample_type
  );
  let results = (outs Held_QueueType:$queue);
}
