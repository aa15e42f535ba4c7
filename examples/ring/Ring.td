include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ring_Dialect : Dialect {
  let name = "ring";
}

def Ring_Residue : TypeDef<Ring_Dialect, "Residue"> {
  let mnemonic = "residue";
  let parameters = (ins "int64_t":$modulus);
  let assemblyFormat = "`<` $modulus `>`";
}

def Ring_NegateOp : Op<Ring_Dialect, "negate", [Pure, SameOperandsAndResultType]> {
  let arguments = (ins Ring_Residue:$input);
  let results = (outs Ring_Residue:$result);
}

// InferTypeOpInterface lets a caller leave the result type out.
def Ring_ReduceOp : Op<Ring_Dialect, "reduce", [Pure, DeclareOpInterfaceMethods<InferTypeOpInterface>]> {
  let arguments = (ins Ring_Residue:$input, I64Attr:$modulus);
  let results = (outs Ring_Residue:$result);
}
