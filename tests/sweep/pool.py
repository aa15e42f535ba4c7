"""The types, attributes and junk that the sweep draws from."""
# ruff: noqa: SIM905  # as lists of strings, the tables would take a line for each entry

import math
import re

from opbuild import DYNAMIC, ir
from opbuild._host import bindings
from opbuild._ops.constraints import holds

SCALARS = "i1 i8 i16 i32 i64 index f16 bf16 f32 f64".split()
_ODD = """i0 i4 i128 si8 ui8 si32 ui32 tf32 f80 f8E4M3FN f8E5M2 f8E8M0FNU f4E2M1FN none complex<f32> complex<f64>
complex<i16> tuple<> tuple<i32,f32> ()->() (i32)->i32 tensor<2xcomplex<f32>> tensor<2xvector<2xf32>> tensor<2xui8>
memref<2xvector<2xf32>> memref<4xf32,3> memref<4x4xf16,3> memref<4xf32,strided<[?],offset:?>> vector<4xf8E4M3FN>
memref<4x4xf32,strided<[1,4]>> memref<4x4xf32,#gpu.address_space<workgroup>>
memref<4x4xf32,affine_map<(i,j)->(j,i)>> memref<4x4xf32,affine_map<(i,j)->(i)>> tensor<4xf32,"encoding">
vector<[16]x[16]xi8> vector<[8]x[8]xi16> vector<[4]x[4]xf32> vector<[4]x[4]xi32> vector<[2]x[2]xf64> vector<[16]xi8>
vector<[16]xi1> vector<[8]xi16> vector<[8]xf16> vector<[8]xi1> vector<32xi8> vector<32xbf16> vector<32xf32>
vector<2x!llvm.ptr> tensor<4x!quant.uniform<i8:f32,0.5>> tensor<4611686018427387904x4xf32>
memref<4611686018427387904x4x4xf32> vector<4611686018427387904x4xf32> vector<4xi0>
memref<2xf32,affine_map<(i)[s]->((i)ceildiv(s)+i*s+8)>>""".split()
_SHAPES = {
    "tensor": ("", "*x", "0x", "1x", "4x", "?x", "2x4x", "4x2x", "4x4x", "?x?x", "2x4x4x", "1x4x4x2x", "1x2x2x2x2x"),
    "memref": ("", "*x", "4x", "?x", "2x4x", "4x4x", "?x?x", "2x4x4x"),
    "vector": ("", "1x", "2x", "4x", "8x", "16x", "[4]x", "2x4x", "4x2x", "4x4x", "2x[4]x", "2x4x4x"),
}
_ELEMENTS = "i1 i8 i32 index f16 f32".split()
_SPARSE = "#sparse_tensor.encoding<{map=(i,j)->(i:dense,j:compressed)}>"
_DIALECT_TYPES = f"""!llvm.ptr !llvm.ptr<1> !llvm.ptr<3> !llvm.struct<(i32,f32)> !llvm.struct<()> !llvm.array<2xi32>
!llvm.func<i32(i32)> !llvm.struct<"open",opaque> !llvm.struct<(f32,f32,f32,f32)> !llvm.void
!spirv.ptr<f32,Function> !spirv.ptr<i32,StorageBuffer> !spirv.ptr<!spirv.array<4xf32>,Function> !spirv.array<4xf32>
!spirv.struct<(f32,i32)> !spirv.rtarray<f32> !spirv.matrix<2xvector<2xf32>> !spirv.coopmatrix<4x4xf32,Subgroup,MatrixA>
!spirv.image<f32,Dim2D,NoDepth,NonArrayed,SingleSampled,NoSampler,Unknown>
!transform.any_op !transform.any_value !transform.any_param !transform.param<i64> !transform.op<"scf.for">
!pdl.operation !pdl.value !pdl.type !pdl.attribute !pdl.range<value> !pdl.range<type>
!async.token !async.value<f32> !async.group !gpu.async.token !gpu.mma_matrix<16x16xf16,"AOp">
!gpu.mma_matrix<16x16xf32,"COp"> !emitc.lvalue<i32> !emitc.ptr<i32> !emitc.array<4xi32> !emitc.opaque<"T">
!emitc.size_t !emitc.lvalue<!emitc.opaque<"T">> !smt.bv<4> !smt.bv<8> !smt.array<[!smt.int->!smt.bool]>
!smt.func<(!smt.int)!smt.bool> !tosa.shape<0> !tosa.shape<1> !tosa.shape<2> !tosa.shape<4> !amx.tile<16x16xf32>
!amx.tile<16x32xbf16> !amx.tile<16x64xi8> !ptr.ptr<#ptr.generic_space> !ptr.ptr_metadata<memref<4xf32>>
!xegpu.tensor_desc<4x4xf32> !xegpu.tensor_desc<4xf32,#xegpu.scatter_tdesc_attr<>> !xegpu.mem_desc<4x4xf32>
!nvgpu.mbarrier.group<memorySpace=#gpu.address_space<workgroup>> !nvgpu.warpgroup.descriptor<tensor=memref<4x4xf16,3>>
!nvgpu.warpgroup.accumulator<fragmented=vector<64x8xf32>> !quant.uniform<i8:f32,0.5> !amdgpu.tdm_base<i32>
!nvgpu.tensormap.descriptor<tensor=memref<4x4xf16,3>,swizzle=none,l2promo=none,oob=zero,interleave=none>
tensor<4x4xf32,{_SPARSE}> tensor<?x?xf32,{_SPARSE}> !sparse_tensor.storage_specifier<{_SPARSE}>
!sparse_tensor.iter_space<{_SPARSE},lvls=0> !sparse_tensor.iterator<{_SPARSE},lvls=0>""".split()
_ATTRIBUTES = f"""unit true 0 -1 1:i32 2:index 1:i1 255:ui8 18446744073709551616:i128 1.0:f32 "" "text" @f @f::@g i32 []
[0] [[0]] [unit] ["a"] {{}} {{a=1}} array<i64> array<i64:0,1> array<i32:-1> array<i1:true> dense<1>:tensor<2xi32>
dense<>:tensor<0xi64> dense<1.0>:vector<4xf32> dense<1>:tensor<i64> dense<[0,1]>:tensor<2xindex>
sparse<[[0]],[1]>:tensor<2xi32> dense<"a">:tensor<1x!llvm.ptr> affine_map<()->()> affine_map<(i)->(i)>
affine_set<(i):(i>=0)> strided<[1]> loc(unknown) #arith.fastmath<fast> #ub.poison #gpu.thread<x> #gpu.block<y>
#llvm.linkage<internal> #nvvm.shape<m=16,n=8,k=16> #emitc.opaque<"x"> #smt.bv<1>:!smt.bv<4> #llvm.zero
#xegpu.layout<lane_layout=[1,4],lane_data=[1,1]> {_SPARSE}""".split()
_MAPS = """()->() ()->(0) (i)->(i) (i)->() (i)->(0) (i)[s]->(i+s) ()[s]->(s) (i,j)->(i,j) (i,j)->(j,i) (i,j)->(i)
(i,j)->(j) (i,j)->(i,i) (i,j)->(0,j) (i,j)->(i+j) (i,j,k)->(i,k) (i,j,k)->(k,j) (i,j,k)->(i,j)
(i,j,k)->(i,j,k)""".split()
_SETS = "():(0==0) (i):(i>=0) (i)[s]:(s-i>=0) (i,j):(i-j==0)".split()

EDGES = (-1, -2, 7, 64, 255, 2**31 - 1, -(2**31), 2**32 + 5, 2**62, 2**63 - 1, DYNAMIC, 2**64, -(10**30))
STRINGS = ("f", "g", "private", "", "a b", 'q"\\\n', "é\0", "arith.addi", "{}", "%0", "@f")
FLOATS = (0.0, 1.0, -0.5, 1e10, 1e300, math.inf, math.nan)


def _parsed(kind, texts):
    """Those of the texts that the running MLIR knows."""
    for text in texts:
        try:
            yield kind.parse(text)
        except ir.MLIRError:
            continue


class Pool:
    """Needs an active Context, which must be the one that the sweep builds in."""

    def __init__(self):
        shaped = [f"{kind}<{shape}{each}>" for kind in _SHAPES for shape in _SHAPES[kind] for each in _ELEMENTS]
        self.scalars = list(_parsed(ir.Type, SCALARS))
        self.types = [*self.scalars, *_parsed(ir.Type, [*shaped, *_ODD, *_DIALECT_TYPES])]
        self.attributes = list(_parsed(ir.Attribute, _ATTRIBUTES))
        self.maps = [each.value for each in _parsed(ir.Attribute, [f"affine_map<{text}>" for text in _MAPS])]
        self.sets = list(_parsed(ir.Attribute, [f"affine_set<{text}>" for text in _SETS]))
        self._fitting, self._parts, self._texts = {}, {}, {type: str(type) for type in self.types}
        for type in self.types:
            self.parts(type)
        with bindings.new_context():
            self._other = ir.Module.parse("%0 = arith.constant 1 : index")
            value = self._other.body.operations[0].result
            foreign = [value, [value], value.type, [value.type], ir.Attribute.parse("1"), self._other.body]
            foreign += [ir.AffineMap.get_identity(1), [ir.Attribute.parse("[0]")], ir.Location.unknown()]
        endless = []
        endless.append(endless)
        self.junk = [
            *(None, True, 0, -1, 2**64, 10**5000, 1.5, math.nan, 1j, "", "text", "\ud800", b"\xff", ..., object()),
            *([], (), [None], [[]], ["a"], [[[0]]], [2**70], [1.5], [True], endless, {}, {1: 2}, {"": 0}, {0}),
            *(range(3), range(2**62), iter([1]), int, id, lambda: 0, lambda i: "i", self._other, *foreign),
        ]

    def parts(self, type):
        """A type's shape and its element type, as text."""
        if type not in self._parts:
            shaped = re.match(r"\w+<((?:[\d?*\[\]]+x)*)(\w+)", str(type))
            self._parts[type] = shaped.groups() if shaped else ("", str(type))
        return self._parts[type]

    def neighbour(self, type, pick):
        """A builtin shaped type with another size, rank or element type, if there is such a type."""
        if not (shaped := re.fullmatch(r"(tensor|memref|vector)<((?:[\d?*\[\]]+x)*)(\w+)(.*)", str(type))):
            return None
        kind, shape, element, rest = shaped.groups()
        sizes = shape.split("x")[:-1]
        index, size = pick(range(len(sizes) + 1)), pick(("0", "1", "3", "[4]" if kind == "vector" else "?"))
        before, after = sizes[:index], sizes[index + 1 :]
        sizes = pick((sizes, sizes, [*before, size, *after], [*before, *after], [*sizes, size], [], ["*"]))
        element = pick((element, element, pick(SCALARS)))
        return next(_parsed(ir.Type, [f"{kind}<{'x'.join([*sizes, element])}{pick((rest, rest, '>'))}"]), None)

    def fitting(self, constraint, dialect):
        """Lists of the types that may satisfy a constraint. Drawing a list first keeps rare types likely."""
        if (constraint, dialect) not in self._fitting:
            named = [*_parsed(ir.Type, dict.fromkeys([*_named_types(constraint.predicate), constraint.fixed or "i32"]))]
            answers = [(type, holds(constraint.predicate, type)) for type in (*self.types, *named)]
            possible = [type for type, answer in answers if answer is not False]
            text = {type: self._texts.get(type) or str(type) for type in possible}
            groups = [
                possible,
                [type for type, answer in answers if answer],
                [type for type in possible if f"{dialect}." in text[type] or text[type].startswith(dialect)],
                [type for type in possible if text[type] in SCALARS],
                [type for type in possible if text[type].endswith("f32>")],
            ]
            self._fitting[constraint, dialect] = [group for group in groups if group] or [self.types]
        return self._fitting[constraint, dialect]


def _named_types(predicate):
    if predicate[0] == "type":
        yield from predicate[1:]
    for part in predicate[1:]:
        if isinstance(part, tuple):
            yield from _named_types(part)
