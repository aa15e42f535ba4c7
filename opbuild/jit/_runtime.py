"""The code that is linked into every compiled function, and the Python that it calls.

Each buffer that a call allocates is on a list until it is freed, so what is left can be freed when the call ends,
however it ends. A failed check jumps straight back to the start of the call.
"""

from __future__ import annotations

import ctypes
import mmap
import threading
import weakref
from collections.abc import Callable
from typing import Any

from opbuild._codecs.formats import FLOATS
from opbuild._errors import BuildError
from opbuild._host.bindings import ir
from opbuild.jit._ir import OWN, add_function, symbols

RUN, RELEASE, STATE = f"{OWN}run", f"{OWN}release", f"{OWN}state"
REQUIRE, GUARD_STACK, STATE_OF, RETIRE = f"{OWN}require", f"{OWN}guard_stack", f"{OWN}state_of", f"{OWN}retire"
# The runtime's names for the C library's functions, which a module may declare for itself with other types.
LIBC = f"{OWN}libc."
OUT_OF_MEMORY = -1
# What STATE_OF says of a buffer. A retired one has been freed, but keeps its address until the call ends.
BORROWED, LIVE, RETIRED = range(3)
# MLIR's mark for a memref that must not be freed, in the place of its allocation's address.
UNOWNED = 0xDEADBEEF

_SIGNATURES = {
    REQUIRE: "(i1, index, index, index) -> ()",
    GUARD_STACK: "(index) -> ()",
    STATE_OF: "(memref<i8>) -> index",
    RETIRE: "(memref<i8>) -> ()",
}
# A buffer follows four words: the next and the previous on the list, its size, and its address mixed with a mark.
_HEADER = 32
_LIVE_MARK, _RETIRED_MARK = 0x5A17C3E9_7B2D4F61, 0x3C96A5D1_1E874B2F
# What a function, and the C functions that it calls, may use of the stack after a look at how much is left.
_STACK_MARGIN = 2**17
_libc = ctypes.CDLL(None)
_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", _libc))


class CallError(BuildError, ValueError):
    """A compiled function got arguments that don't fit it, or failed a check while it ran."""

    __module__ = "opbuild.jit"


def declare(module: ir.Module, *names: str) -> None:
    for name in set(names) - symbols(module).keys():
        type = ir.FunctionType(ir.Type.parse(_SIGNATURES[name]))
        add_function(module, name, type.inputs, type.results)


class State(ctypes.Structure):
    """What a compiled function shares with Python. It starts as a buffer's header does, to be the list's head."""

    _fields_ = tuple((name, ctypes.c_int64) for name in ("next", "previous", "code", "left", "right", "stack_end"))

    @property
    def address(self) -> int:
        return ctypes.addressof(self)

    def take(self, allocation: int, used: int) -> ctypes.Array[ctypes.c_char] | None:
        """Take a buffer off the list, as memory that is freed with the object. None unless most of it is `used`."""
        node = self.next
        while node != self.address and node != allocation - _HEADER:
            node = ctypes.c_int64.from_address(node).value
        if node == self.address:
            return None
        following, previous, size, _ = _Header.from_address(node)
        if size > 2 * used:
            return None
        _Header.from_address(previous)[0], _Header.from_address(following)[1] = following, previous
        memory = Memory.from_address(allocation)
        weakref.finalize(memory, _free, node).atexit = False
        return memory


_Header = ctypes.c_int64 * 4
# One type for memory of any length, since ctypes makes a class for each.
Memory = ctypes.c_char * 2**62


class _Thread(threading.local):
    stack_end = 0


_thread = _Thread()


def stack_end() -> int:
    """The address below which this thread's stack is nearly used up."""
    if not _thread.stack_end:
        thread, start, size = ctypes.c_void_p(threading.get_ident()), ctypes.c_size_t(), ctypes.c_size_t()
        if hasattr(_libc, "pthread_getattr_np"):
            attributes = (ctypes.c_int64 * 32)()
            _libc.pthread_getattr_np(thread, attributes)
            _libc.pthread_attr_getstack(attributes, ctypes.byref(start), ctypes.byref(size))
            _libc.pthread_attr_destroy(attributes)
        else:
            ask = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p)
            size.value = ask(("pthread_get_stacksize_np", _libc))(thread)
            start.value = ask(("pthread_get_stackaddr_np", _libc))(thread) - size.value
        # A stack with no limit would take all of the machine's memory.
        _thread.stack_end = start.value + max(min(_STACK_MARGIN, size.value // 2), size.value - 2**30)
    return _thread.stack_end


SOURCE = f"""
!p = !llvm.ptr
llvm.func @{LIBC}malloc(i64) -> !p
llvm.func @{LIBC}free(!p)
llvm.func @{LIBC}madvise(i64, i64, i32) -> i32
llvm.func @{LIBC}_setjmp(!p) -> i32 attributes {{passthrough = ["returns_twice"]}}
llvm.func @{LIBC}_longjmp(!p, i32) attributes {{passthrough = ["noreturn"]}}
llvm.mlir.global internal @opbuild.start(dense<0> : tensor<128xi64>) {{alignment = 16}} : !llvm.array<128 x i64>
llvm.mlir.global external @{STATE}() : !llvm.array<6 x i64>

llvm.func @opbuild.link(%first: !p, %second: !p) {{
  llvm.store %second, %first : !p, !p
  %back = llvm.getelementptr %second[1] : (!p) -> !p, i64
  llvm.store %first, %back : !p, !p
  llvm.return
}}

llvm.func @opbuild.fail(%code: i64, %left: i64, %right: i64)
    attributes {{no_inline, passthrough = ["noreturn", "cold"]}} {{
  %state = llvm.mlir.addressof @{STATE} : !p
  %first = llvm.getelementptr %state[2] : (!p) -> !p, i64
  %second = llvm.getelementptr %state[3] : (!p) -> !p, i64
  %third = llvm.getelementptr %state[4] : (!p) -> !p, i64
  llvm.store %code, %first : i64, !p
  llvm.store %left, %second : i64, !p
  llvm.store %right, %third : i64, !p
  %start = llvm.mlir.addressof @opbuild.start : !p
  %one = llvm.mlir.constant(1 : i32) : i32
  llvm.call @{LIBC}_longjmp(%start, %one) : (!p, i32) -> ()
  llvm.unreachable
}}

llvm.func @{REQUIRE}(%holds: i1, %code: i64, %left: i64, %right: i64) attributes {{always_inline}} {{
  llvm.cond_br %holds, ^fine, ^failed
^fine:
  llvm.return
^failed:
  llvm.call @opbuild.fail(%code, %left, %right) : (i64, i64, i64) -> ()
  llvm.unreachable
}}

llvm.func @{GUARD_STACK}(%code: i64) {{
  %top = llvm.intr.stacksave : !p
  %state = llvm.mlir.addressof @{STATE} : !p
  %place = llvm.getelementptr %state[5] : (!p) -> !p, i64
  %end = llvm.load %place : !p -> !p
  %fits = llvm.icmp "ugt" %top, %end : !p
  llvm.call @{REQUIRE}(%fits, %code, %code, %code) : (i1, i64, i64, i64) -> ()
  llvm.return
}}

llvm.func @opbuild.mark(%data: !p, %mark: i64) {{
  %address = llvm.ptrtoint %data : !p to i64
  %mixed = llvm.xor %address, %mark : i64
  %place = llvm.getelementptr %data[-1] : (!p) -> !p, i64
  llvm.store volatile %mixed, %place : i64, !p
  llvm.return
}}

llvm.func @opbuild.is_marked(%data: !p, %mark: i64) -> i1 {{
  %address = llvm.ptrtoint %data : !p to i64
  %mixed = llvm.xor %address, %mark : i64
  %place = llvm.getelementptr %data[-1] : (!p) -> !p, i64
  %found = llvm.load volatile %place : !p -> i64
  %same = llvm.icmp "eq" %found, %mixed : i64
  llvm.return %same : i1
}}

llvm.func @_mlir_memref_to_llvm_alloc(%size: i64) -> (!p {{llvm.noalias}}) attributes {{no_inline}} {{
  %header = llvm.mlir.constant({_HEADER} : i64) : i64
  %total = "llvm.intr.uadd.sat"(%size, %header) : (i64, i64) -> i64
  %node = llvm.call @{LIBC}malloc(%total) : (i64) -> !p
  %null = llvm.mlir.zero : !p
  %got = llvm.icmp "ne" %node, %null : !p
  %code = llvm.mlir.constant({OUT_OF_MEMORY} : i64) : i64
  llvm.call @{REQUIRE}(%got, %code, %size, %size) : (i1, i64, i64, i64) -> ()
  %head = llvm.mlir.addressof @{STATE} : !p
  %next = llvm.load %head : !p -> !p
  llvm.call @opbuild.link(%node, %next) : (!p, !p) -> ()
  llvm.call @opbuild.link(%head, %node) : (!p, !p) -> ()
  %place = llvm.getelementptr %node[2] : (!p) -> !p, i64
  llvm.store %size, %place : i64, !p
  %data = llvm.getelementptr %node[4] : (!p) -> !p, i64
  %live = llvm.mlir.constant({_LIVE_MARK} : i64) : i64
  llvm.call @opbuild.mark(%data, %live) : (!p, i64) -> ()
  llvm.return %data : !p
}}

// A buffer that an external function returned is malloc's own, and has no header.
llvm.func @_mlir_memref_to_llvm_free(%data: !p) attributes {{no_inline}} {{
  %live = llvm.mlir.constant({_LIVE_MARK} : i64) : i64
  %own = llvm.call @opbuild.is_marked(%data, %live) : (!p, i64) -> i1
  llvm.cond_br %own, ^unlink, ^other
^other:
  %retired = llvm.mlir.constant({_RETIRED_MARK} : i64) : i64
  %waits = llvm.call @opbuild.is_marked(%data, %retired) : (!p, i64) -> i1
  llvm.cond_br %waits, ^done, ^free(%data : !p)
^unlink:
  %node = llvm.getelementptr %data[-4] : (!p) -> !p, i64
  %back = llvm.getelementptr %data[-3] : (!p) -> !p, i64
  %next = llvm.load %node : !p -> !p
  %previous = llvm.load %back : !p -> !p
  llvm.call @opbuild.link(%previous, %next) : (!p, !p) -> ()
  llvm.br ^free(%node : !p)
^free(%memory: !p):
  llvm.call @{LIBC}free(%memory) : (!p) -> ()
  llvm.br ^done
^done:
  llvm.return
}}

llvm.func @{STATE_OF}(%data: !p, %aligned: !p, %offset: i64) -> i64 attributes {{no_inline}} {{
  %address = llvm.ptrtoint %data : !p to i64
  %unowned = llvm.mlir.constant({UNOWNED} : i64) : i64
  %is_borrowed = llvm.icmp "eq" %address, %unowned : i64
  llvm.cond_br %is_borrowed, ^borrowed, ^look
^borrowed:
  %borrowed = llvm.mlir.constant({BORROWED} : i64) : i64
  llvm.return %borrowed : i64
^look:
  %mark = llvm.mlir.constant({_RETIRED_MARK} : i64) : i64
  %is_retired = llvm.call @opbuild.is_marked(%data, %mark) : (!p, i64) -> i1
  %live = llvm.mlir.constant({LIVE} : i64) : i64
  %retired = llvm.mlir.constant({RETIRED} : i64) : i64
  %state = llvm.select %is_retired, %retired, %live : i1, i64
  llvm.return %state : i64
}}

// The system gets the buffer's whole pages back at once.
llvm.func @{RETIRE}(%data: !p, %aligned: !p, %offset: i64) attributes {{no_inline}} {{
  %live = llvm.mlir.constant({_LIVE_MARK} : i64) : i64
  %own = llvm.call @opbuild.is_marked(%data, %live) : (!p, i64) -> i1
  llvm.cond_br %own, ^retire, ^foreign
^foreign:
  llvm.call @{LIBC}free(%data) : (!p) -> ()
  llvm.return
^retire:
  %retired = llvm.mlir.constant({_RETIRED_MARK} : i64) : i64
  llvm.call @opbuild.mark(%data, %retired) : (!p, i64) -> ()
  %place = llvm.getelementptr %data[-2] : (!p) -> !p, i64
  %size = llvm.load %place : !p -> i64
  %address = llvm.ptrtoint %data : !p to i64
  %page = llvm.mlir.constant({mmap.PAGESIZE} : i64) : i64
  %mask = llvm.mlir.constant({-mmap.PAGESIZE} : i64) : i64
  %later = llvm.add %address, %page : i64
  %first = llvm.and %later, %mask : i64
  %after = llvm.add %address, %size : i64
  %end = llvm.and %after, %mask : i64
  %any = llvm.icmp "ult" %first, %end : i64
  llvm.cond_br %any, ^give, ^done
^give:
  %length = llvm.sub %end, %first : i64
  %advice = llvm.mlir.constant({mmap.MADV_DONTNEED} : i32) : i32
  %ignored = llvm.call @{LIBC}madvise(%first, %length, %advice) : (i64, i64, i32) -> i32
  llvm.br ^done
^done:
  llvm.return
}}

llvm.func @{RUN}(%function: !p, %arguments: !p) {{
  %start = llvm.mlir.addressof @opbuild.start : !p
  %jumped = llvm.call @{LIBC}_setjmp(%start) : (!p) -> i32
  %failed = llvm.trunc %jumped : i32 to i1
  llvm.cond_br %failed, ^end, ^call
^call:
  llvm.call %function(%arguments) : !p, (!p) -> ()
  llvm.br ^end
^end:
  llvm.return
}}

llvm.func @{RELEASE}() {{
  %head = llvm.mlir.addressof @{STATE} : !p
  %first = llvm.load %head : !p -> !p
  llvm.call @opbuild.link(%head, %head) : (!p, !p) -> ()
  llvm.br ^test(%first : !p)
^test(%node: !p):
  %done = llvm.icmp "eq" %node, %head : !p
  llvm.cond_br %done, ^end, ^free
^free:
  %next = llvm.load %node : !p -> !p
  llvm.call @{LIBC}free(%node) : (!p) -> ()
  llvm.br ^test(%next : !p)
^end:
  llvm.return
}}
"""

# LLVM's code calls these to round to bf16 and f16, and only recent C libraries have them.
ROUNDING = """
llvm.func @__truncsfbf2(%x: f32) -> bf16 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %shift = llvm.mlir.constant(16 : i32) : i32
  %half = llvm.mlir.constant(0x7FFF : i32) : i32
  %quiet = llvm.mlir.constant(0x7FC00000 : i32) : i32
  %bits = llvm.bitcast %x : f32 to i32
  %upper = llvm.lshr %bits, %shift : i32
  %odd = llvm.and %upper, %one : i32
  %bias = llvm.add %half, %odd : i32
  %rounded = llvm.add %bits, %bias : i32
  %nan = llvm.fcmp "uno" %x, %x : f32
  %chosen = llvm.select %nan, %quiet, %rounded : i1, i32
  %kept = llvm.lshr %chosen, %shift : i32
  %short = llvm.trunc %kept : i32 to i16
  %result = llvm.bitcast %short : i16 to bf16
  llvm.return %result : bf16
}

// Rounds towards zero and sets the last bit if that is inexact, after which a second rounding is as good as one.
llvm.func @opbuild.round_to_odd(%x: f64) -> f32 {
  %near = llvm.fptrunc %x : f64 to f32
  %back = llvm.fpext %near : f32 to f64
  %before = llvm.intr.fabs(%x) : (f64) -> f64
  %after = llvm.intr.fabs(%back) : (f64) -> f64
  %grew = llvm.fcmp "ogt" %after, %before : f64
  %inexact = llvm.fcmp "one" %after, %before : f64
  %step = llvm.zext %grew : i1 to i32
  %last = llvm.zext %inexact : i1 to i32
  %bits = llvm.bitcast %near : f32 to i32
  %cut = llvm.sub %bits, %step : i32
  %odd = llvm.or %cut, %last : i32
  %result = llvm.bitcast %odd : i32 to f32
  llvm.return %result : f32
}

llvm.func @__truncdfhf2(%x: f64) -> f16 {
  %single = llvm.call @opbuild.round_to_odd(%x) : (f64) -> f32
  %result = llvm.fptrunc %single : f32 to f16
  llvm.return %result : f16
}

llvm.func @__truncdfbf2(%x: f64) -> bf16 {
  %single = llvm.call @opbuild.round_to_odd(%x) : (f64) -> f32
  %result = llvm.call @__truncsfbf2(%single) : (f32) -> bf16
  llvm.return %result : bf16
}
"""


def _printer(form: str, *parameters: Any, read: Callable[[Any], object] = lambda value: value) -> Any:
    def write(*values: object) -> None:
        print(form.format(*map(read, values)), end="")

    return ctypes.CFUNCTYPE(None, *parameters)(write)


# What `vector.print` calls. MLIR's own are in a library that not all bindings come with.
PRINTERS = {
    "printI64": _printer("{}", ctypes.c_int64),
    "printU64": _printer("{}", ctypes.c_uint64),
    "printF16": _printer("{:g}", ctypes.c_uint16, read=FLOATS["f16"].decode),
    "printBF16": _printer("{:g}", ctypes.c_uint16, read=FLOATS["bf16"].decode),
    "printF32": _printer("{:g}", ctypes.c_float),
    "printF64": _printer("{:g}", ctypes.c_double),
    "printString": _printer("{}", ctypes.c_char_p, read=lambda data: data.decode(errors="replace")),
    "printOpen": _printer("( "),
    "printClose": _printer(" )"),
    "printComma": _printer(", "),
    "printNewline": _printer("\n"),
}
