// RUN: %opt %s --pass dead_arguments:remove_dead_arguments | FileCheck %s

// CHECK-LABEL: func private @inner(%arg0: i32) -> i32
// CHECK-NEXT: cf.br ^bb1(%arg0 : i32)
func.func private @inner(%unused: f32, %x: i32) -> i32 {
  cf.br ^end(%unused, %x : f32, i32)
^end(%dropped: f32, %y: i32):
  return %y : i32
}

// Others may call a public function, so it keeps its arguments.
// CHECK-LABEL: func @outer(%arg0: f32, %arg1: i32)
// CHECK-NEXT: call @inner(%arg1)
func.func @outer(%a: f32, %x: i32) -> i32 {
  %root = math.sqrt %a : f32
  %r = call @inner(%root, %x) : (f32, i32) -> i32
  return %r : i32
}
