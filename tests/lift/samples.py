"""Small modules, one for each thing that lifting must get right, and a way to run what they lift to."""

from opbuild import ir
from opbuild._host import bindings
from opbuild.lift import to_python


def parsed(text):
    context = bindings.new_context()
    context.allow_unregistered_dialects = True
    return ir.Module.parse(text, context)


def lifted(text, **options):
    return to_python(parsed(text), **options)


def run(source):
    """What a program builds, with no Context active."""
    names = {"__name__": "lifted"}
    exec(compile(source, "lifted.py", "exec"), names)
    return names["build"]()


def nested(depth):
    """Regions `depth` deep, each with two blocks, whose innermost op uses values from all the way up."""
    text = "memref.store %v0, %m[] : memref<i32>"
    for level in reversed(range(1, depth)):
        text = f"""scf.execute_region {{
            %v{level} = arith.addi %v{level - 1}, %v0 : i32
            cf.br ^next
        ^next:
            {text}
            scf.yield
        }}"""
    return f"func.func @f(%v0: i32, %m: memref<i32>) {{ {text}\n return }}"


ANY_VERSION = {
    "empty": "",
    "module attributes": """
        module @outer attributes {a.n = 1, a.list = ["x", 2.5], a.flag, a.type = f32, sym_visibility = "private"} {
          module @inner attributes {a.n = 1 : i8} {}
        }""",
    "types": """
        func.func private @f(
          i3, si8, ui64, bf16, f8E5M2, none, complex<f32>, tuple<>, tuple<i1, tuple<index>>, (i1) -> (f16, f64),
          tensor<f32>, tensor<?x0xi1, "encoded">, tensor<*xf32>, vector<2x[4]xf32>, vector<f32>, memref<*xf32, 3>,
          memref<2x?xf32, strided<[?, 1], offset: ?>, 1 : i32>, memref<4xf32, affine_map<(d0) -> (d0 + 1)>>,
          memref<f32, #gpu.address_space<workgroup>>, !llvm.struct<"node", (ptr, i32)>)""",
    "overflowing shape": "func.func private @f(memref<9223372036854775807x2xi32>)",
    "reductions": """
        func.func @f(%n: index, %x: f32) {
          %0:2 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %n) -> (f32, index) {
            scf.reduce(%x, %i : f32, index) { ^b(%a: f32, %b: f32): scf.reduce.return %a : f32 },
                                            { ^b(%a: index, %b: index): scf.reduce.return %b : index }
          }
          return
        }""",
    "numbers": """
        func.func @f() {
          %0 = arith.constant 0.1 : f32
          %1 = arith.constant -0.0 : f64
          %2 = arith.constant 0xFF800000 : f32
          %3 = arith.constant 0x7FC00000 : f32
          %nan_with_payload = arith.constant 0x7FC00001 : f32
          %5 = arith.constant 1180591620717411303424 : i128
          %6 = arith.constant -128 : i8
          %7 = arith.constant true
          %8 = arith.constant 0.1 : f128
          return
        }""",
    "dense": """
        func.func @f() {
          %0 = arith.constant dense<[[1.5, 0.1], [2.0, 3.0]]> : tensor<2x2xbf16>
          %1 = arith.constant dense<7> : tensor<100000x100000xi32>
          %2 = arith.constant dense<[true, false, true]> : vector<3xi1>
          %3 = arith.constant dense<[(1.0, -0.5), (0.1, 2.0)]> : tensor<2xcomplex<f32>>
          %4 = arith.constant dense<(1, 2)> : tensor<2xcomplex<i16>>
          %signed_zeros = arith.constant dense<(-0.0, -0.0)> : tensor<2xcomplex<f32>>
          %hides_the_builtin = complex.constant [1.0, 2.0] : complex<f64>
          %5 = arith.constant dense<> : tensor<0x3xf32>
          %6 = arith.constant sparse<[[0, 1]], [5]> : tensor<2x2xi32>
          %7 = arith.constant dense<1.0> : vector<[4]xf32>
          return
        }""",
    "large constant": f"%0 = arith.constant dense<{list(range(2000))}> : tensor<2000xi16>",
    "blobs": """
        func.func @f() -> (tensor<2xi32>, tensor<2xi32>, tensor<8xf32>) {
          %0 = arith.constant dense_resource<weights> : tensor<2xi32>
          %1 = arith.constant dense_resource<weights> : tensor<2xi32>
          %2 = arith.constant dense_resource<__elided__> : tensor<8xf32>
          %3 = arith.constant dense_resource<__elided__> : tensor<4xf32>
          return %0, %1, %2 : tensor<2xi32>, tensor<2xi32>, tensor<8xf32>
        }
        {-# dialect_resources: { builtin: { weights: "0x040000000100000002000000" } } #-}""",
    "aligned blobs": """
        %0 = arith.constant dense_resource<first> : tensor<1x2xf32>
        %1 = arith.constant dense_resource<wide> : tensor<1xi32>
        %2 = arith.constant dense_resource<shared> : tensor<1xi16>
        %3 = arith.constant dense_resource<shared> : tensor<2xi8>
        {-# dialect_resources: { builtin: {
          first: "0x04000000CDCCCC3D00000080", wide: "0x0800000001000000", shared: "0x020000000102" } } #-}""",
    "distinct": """
        #a = #llvm.access_group<id = distinct[0]<>>
        #b = #llvm.access_group<id = distinct[1]<>>
        llvm.func @f(%p: !llvm.ptr) attributes {a.type = tensor<1xi8, [distinct[2]<1>]>, a.id = distinct[2]<1>} {
          %0 = llvm.load %p {access_groups = [#a]} : !llvm.ptr -> i32
          llvm.store %0, %p {access_groups = [#b, #a]} : i32, !llvm.ptr
          llvm.return
        }""",
    "odd text": r"""
        func.func private @"a \"b\"\0A\\ \C3\A9 \FF"() attributes {"odd key\0A\C3\A9" = "'\"\00\FE\E2\80\AE{x}"}
        func.func @import() {
          func.call @"a \"b\"\0A\\ \C3\A9 \FF"() : () -> ()
          return
        }
        func.func @types() { func.call @import() : () -> () return }
        func.func @func() { func.call @"9"() : () -> () return }
        func.func @"9"() { func.call @build() : () -> () return }
        func.func @build() { %0 = index.constant 1 %1 = index.add %0, %0 return }""",
    "flags": """
        func.func @f(%a: i32, %x: f32) {
          %0 = arith.addi %a, %a overflow<nsw, nuw> : i32
          %1 = arith.mulf %x, %x fastmath<nnan, ninf> : f32
          %2 = arith.cmpi slt, %0, %a {a.note = [1, {k = unit}], a.ref = @f::@g} : i32
          %native_default = llvm.add %a, %a : i32
          return
        }""",
    "affine": """
        func.func @f(%n: index, %m: memref<?xf32>) {
          affine.for %i = 0 to %n {
            %0 = affine.apply affine_map<(d0)[s0] -> (-d0 + (s0 floordiv 4) * 2 - d0 mod 3)>(%i)[%n]
            %1 = affine.apply affine_map<(d0) -> (d0 ceildiv 4)>(%i)
            affine.if affine_set<(d0) : (d0 - 2 >= 0)>(%0) { %2 = affine.load %m[%1] : memref<?xf32> }
          }
          return
        }""",
    "builtin attributes": """
        func.func private @f(f8E4M3FN {a.noundef}, memref<4xf32, affine_map<(d0) -> (d0 + 1)>, "space">) attributes {
          a.numbers = [3 : i32, 0.5 : f16, -1 : index], a.dense = dense<[1, 2]> : vector<2xi8>, a.array = array<i32: 1>,
          a.symbol = @a::@b, a.map = affine_map<(d0) -> (d0)>, a.set = affine_set<(d0)[s0] : (d0 - s0 == 0)>,
          a.type = tensor<2xf32, {k = [1]}>}""",
    "generic": """
        #same = affine_map<(i, j) -> (i, j)>
        func.func @f(%a: tensor<?x4xf32>, %b: tensor<4x?xf32>) -> tensor<?x4xf32> {
          %c0 = arith.constant 0 : index
          %n = tensor.dim %a, %c0 : tensor<?x4xf32>
          %init = tensor.empty(%n) : tensor<?x4xf32>
          %0 = linalg.generic {indexing_maps = [#same, affine_map<(i, j) -> (j, i)>, #same],
                               iterator_types = ["parallel", "parallel"]}
              ins(%a, %b : tensor<?x4xf32>, tensor<4x?xf32>) outs(%init : tensor<?x4xf32>) {
          ^body(%x: f32, %y: f32, %out: f32):
            %product = arith.mulf %x, %y : f32
            %sum = arith.addf %out, %product : f32
            linalg.yield %sum : f32
          } -> tensor<?x4xf32>
          return %0 : tensor<?x4xf32>
        }""",
    "order of operands": """
        func.func @f(%a: i32, %c: i1) -> (i32, i32) {
          %0 = arith.muli %a, %a : i32
          %1 = arith.addi %a, %a : i32
          %2 = arith.subi %1, %0 : i32
          %3 = arith.xori %a, %a : i32
          %4 = scf.if %c -> i32 { scf.yield %3 : i32 } else { %5 = arith.ori %a, %2 : i32  scf.yield %5 : i32 }
          return %4, %a : i32, i32
        }""",
    "calls": """
        func.func private @pair(%a: i32) -> (i32, i32) { return %a, %a : i32, i32 }
        func.func @"a-b"(%a: i32) -> i32 attributes {llvm.emit_c_interface} {
          %0:2 = call @pair(%a) : (i32) -> (i32, i32)
          %1 = call @"a-b"(%0#1) : (i32) -> i32
          return %1 : i32
        }
        func.func @endless() -> i32 { cf.br ^again ^again: cf.br ^again }
        module {
          func.func private @pair(i32) -> (i32, i32)
          func.func @inner(%a: i32) { %0:2 = call @pair(%a) : (i32) -> (i32, i32)  return }
        }""",
    "short forms": """
        func.func @f(%t: tensor<4xf32>, %n: index, %x: f32, %v: vector<4xf32>) -> tensor<4xf32> {
          %m = memref.alloc(%n) {alignment = 8} : memref<?x2xf32, 1>
          %s = memref.alloca()[%n] : memref<2xf32, strided<[1], offset: ?>>
          %whole = memref.alloc() : memref<2xmemref<f32>>
          %c9 = arith.constant 9 : index
          %undefined = memref.dim %m, %c9 : memref<?x2xf32, 1>
          %rows = memref.dim %m, %n : memref<?x2xf32, 1>
          %0 = tensor.splat %x : tensor<3xf32>
          %1 = tensor.generate %n { ^b(%i: index): tensor.yield %x : f32 } : tensor<?xf32>
          %2 = tensor.pad %t low[1] high[%n] { ^b(%i: index): tensor.yield %x : f32 } : tensor<4xf32> to tensor<?xf32>
          %3 = bufferization.alloc_tensor() copy(%t) : tensor<4xf32>
          %4 = vector.transfer_write %v, %3[%n] {in_bounds = [true]} : vector<4xf32>, tensor<4xf32>
          affine.for %i = 0 to %n step 2 { affine.for %j = affine_map<(d0) -> (d0 + 1)>(%i) to 8 {} }
          return %4 : tensor<4xf32>
        }""",
    "no schema": """
        func.func @f(%a: memref<8xf32>, %b: memref<8xf32, 1>, %tag: memref<1xi32>) {
          %n = arith.constant 8 : index
          affine.dma_start %a[0], %b[0], %tag[0], %n : memref<8xf32>, memref<8xf32, 1>, memref<1xi32>
          return
        }""",
    "slices": """
        func.func @f(%t: tensor<8x16xf32>, %i: index, %n: index) -> tensor<?xf32> {
          %0 = tensor.extract_slice %t[%i, 0] [%n, 4] [1, 1] : tensor<8x16xf32> to tensor<?x4xf32>
          %1 = tensor.extract_slice %0[0, 0] [%n, 1] [1, 1] : tensor<?x4xf32> to tensor<?xf32>
          return %1 : tensor<?xf32>
        }""",
    "implied bodies": """
        func.func @f(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>, %v: tensor<4xf32>)
            -> tensor<2x4xf32> {
          %0 = linalg.broadcast ins(%v : tensor<4xf32>) outs(%c : tensor<2x4xf32>) dimensions = [0]
          %1 = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x4xf32>) outs(%0 : tensor<2x4xf32>)
              -> tensor<2x4xf32>
          return %1 : tensor<2x4xf32>
        }""",
    "regions": """
        func.func @f(%n: index, %x: f32, %c: i1) -> f32 {
          %0:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %x) -> (f32, f32) {
            scf.yield {a.kept} %b, %a : f32, f32
          }
          %1 = scf.while (%a = %0#1) : (f32) -> f32 { scf.condition(%c) %a : f32 }
              do { ^b(%a: f32): scf.yield %a : f32 }
          scf.if %c {}
          scf.index_switch %n case 1 { scf.yield } case 5 { scf.yield } default { scf.yield }
          scf.forall (%i) in (4) {}
          return %1 : f32
        }""",
    "blocks out of order": """
        func.func @f(%a: i32) -> i32 {
          cf.br ^first
        ^last(%unused: i32, %b: i32):
          %1 = arith.addi %0, %b : i32
          return %1 : i32
        ^first:
          %0 = arith.muli %a, %a : i32
          cf.switch %a : i32, [default: ^last(%a, %0 : i32, i32), 1: ^first, 2: ^last(%0, %a : i32, i32)]
        }""",
    "dead blocks": """
        func.func @f() {
          return
        ^a:
          %0 = arith.addi %1, %x : i32
          cf.br ^b(%0 : i32)
        ^b(%x: i32):
          %1 = arith.addi %0, %0 : i32
          cf.br ^a
        }""",
    "graph": """
        %0 = arith.addi %1, %0 : i32
        %2 = scf.execute_region -> i32 { scf.yield %1 : i32 }
        %1 = arith.muli %0, %2 : i32""",
    "unregistered": """
        func.func @f(%a: !novel.thing<3>) {
          %0:2 = "novel.loop"(%a) <{count = 3 : i32, kind = #novel<fast>}> ({
          ^entry(%b: i1):
            "novel.jump"(%b)[^next] <{weight = 1}> : (i1) -> ()
          ^next:
            "novel.end"() : () -> ()
          }, {}) {note = "x"} : (!novel.thing<3>) -> (i1, i1)
          "novel.return"(%0#1) : (i1) -> ()
        }""",
    "unregistered with a blob": """
        %0 = "novel.constant"() <{"odd key" = [{a, b}], flag, value = dense_resource<w> : tensor<1xi32>}> : () -> i1
        "novel.bare"() <affine_map<(d0) -> (d0)>> : () -> ()
        {-# dialect_resources: { builtin: { w: "0x0400000001000000" } } #-}""",
    "unregistered attribute": 'func.func private @f() attributes {a.b = #novel.level<"high">}',
    "verifiers that want uses": """
        pdl.pattern : benefit(1) {
          %type = pdl.type
          %x = pdl.operand : %type
          %op = pdl.operation "a.b"(%x : !pdl.value) -> (%type : !pdl.type)
          pdl.rewrite %op { pdl.replace %op with (%x : !pdl.value) }
        }""",
    "deep": nested(100),
}

FROM_22 = {
    "native property": "func.func @f(%a: i32) { %0 = llvm.add %a, %a overflow<nsw> : i32 return }",
    "lists of integers as dense attributes": "affine.parallel (%i, %j) = (0, 0) to (8, 4) {}",
    "dialects' types": """
        module attributes {gpu.container_module} {
          gpu.module @kernels [#nvvm.target<chip = "sm_90">] { gpu.func @k() kernel { gpu.return } }
          func.func @f(%p: !llvm.ptr, %i: i32, %n: index) -> memref<4xf32, #gpu.address_space<global>> {
            %0 = llvm.getelementptr %p[%i, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i8, array<4 x f32>)>
            %token = gpu.wait async
            %m, %next = gpu.alloc async [%token] () : memref<4xf32, #gpu.address_space<global>>
            %done = gpu.launch_func async [%next] @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
            return %m : memref<4xf32, #gpu.address_space<global>>
          }
        }""",
    "landing pad": """
        llvm.func @personality(...) -> i32
        llvm.func @f() attributes {personality = @personality} {
          llvm.invoke @f() to ^fine unwind ^thrown : () -> ()
        ^fine:
          llvm.return
        ^thrown:
          %0 = llvm.landingpad cleanup : !llvm.struct<(ptr, i32)>
          llvm.resume %0 : !llvm.struct<(ptr, i32)>
        }""",
    "nested symbol tables": """
        module attributes {gpu.container_module} {
          func.func @host(%n: index) {
            gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
            return
          }
          gpu.module @kernels { gpu.func @k() kernel { gpu.return } }
        }""",
    "block address": """
        llvm.mlir.global private @address() {addr_space = 0 : i32} : !llvm.ptr {
          %0 = llvm.blockaddress <function = @f, tag = <id = 1>> : !llvm.ptr
          llvm.return %0 : !llvm.ptr
        }
        llvm.func @f() {
          llvm.br ^target
        ^target:
          llvm.blocktag <id = 1>
          llvm.return
        }""",
    "recursive debug info": """
        #file = #llvm.di_file<"a.c" in "/src">
        #self = #llvm.di_composite_type<recId = distinct[0]<>, isRecSelf = true>
        #next = #llvm.di_derived_type<tag = DW_TAG_pointer_type, baseType = #self>
        #node = #llvm.di_composite_type<recId = distinct[0]<>, tag = DW_TAG_structure_type, elements = #next>
        #unit = #llvm.di_compile_unit<id = distinct[1]<>, sourceLanguage = DW_LANG_C, file = #file,
                                      isOptimized = false, emissionKind = Full>
        #scope = #llvm.di_subprogram<id = distinct[2]<>, compileUnit = #unit, name = "f", subprogramFlags = Definition>
        llvm.func @f(%p: !llvm.ptr loc("p")) {
          llvm.intr.dbg.value #llvm.di_local_variable<scope = #scope, type = #node> = %p : !llvm.ptr loc("a.c":2:1)
          llvm.return loc("a.c":3:1)
        } loc(fused<#scope>["a.c":1:1])""",
}
