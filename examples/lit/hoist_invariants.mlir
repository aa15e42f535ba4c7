// RUN: %opt %s --split-input-file --pass hoist_invariants:hoist_invariants | FileCheck %s

// CHECK-LABEL: func @nested
// CHECK-NEXT: arith.muli
// CHECK-NEXT: affine.for
// CHECK-NEXT: arith.addi
// CHECK-NEXT: scf.parallel
// CHECK-NEXT: memref.store
func.func @nested(%n: index, %out: memref<?xindex>) {
  affine.for %i = 0 to %n {
    scf.parallel (%j) = (%i) to (%n) step (%n) {
      %square = arith.muli %n, %n : index
      %sum = arith.addi %square, %i : index
      memref.store %sum, %out[%j] : memref<?xindex>
    }
  }
  return
}

// -----

// A division may trap, and memory may change.
// CHECK-LABEL: func @stays
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.divsi
// CHECK-NEXT: memref.load
func.func @stays(%a: i32, %b: i32, %cell: memref<i32>) {
  scf.for %i = %a to %b step %a : i32 {
    %quotient = arith.divsi %a, %b : i32
    %old = memref.load %cell[] : memref<i32>
    %new = arith.addi %old, %quotient : i32
    memref.store %new, %cell[] : memref<i32>
  }
  return
}
