// RUN: %opt %s --verify-diagnostics --pass integer_ranges:decide_comparisons | FileCheck %s

// CHECK-LABEL: func @digits
// CHECK: %[[ANSWER:.*]] = arith.constant true
// CHECK: %[[OPEN:.*]] = arith.cmpi slt
// CHECK: return %[[ANSWER]], %[[OPEN]]
func.func @digits(%x: i32, %n: i32) -> (i1, i1) {
  %one = arith.constant 1 : i32
  %ten = arith.constant 10 : i32
  %digit, %count = scf.for %i = %one to %n step %one iter_args(%d = %one, %c = %one) -> (i32, i32) : i32 {
    %sum = arith.addi %d, %x : i32
    %next = arith.remui %sum, %ten : i32
    %more = arith.addi %c, %one : i32
    scf.yield %next, %more : i32, i32
  }
  // expected-remark @below {{[0, 9] < [10, 10] is always True}}
  %small = arith.cmpi slt, %digit, %ten : i32
  %few = arith.cmpi slt, %count, %ten : i32
  return %small, %few : i1, i1
}
