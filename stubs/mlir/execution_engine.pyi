"""Types for `mlir.execution_engine` on MLIR 19 and 22. Whatever is marked "22 only" is absent from 19."""

from collections.abc import Callable, Sequence

from mlir.ir import Module

__all__ = ["ExecutionEngine"]

class ExecutionEngine:
    # `enable_pic` is 22 only.
    def __init__(
        self,
        module: Module,
        opt_level: int = 2,
        shared_libs: Sequence[str] = ...,
        enable_object_dump: bool = True,
        enable_pic: bool = False,
    ) -> None: ...
    def initialize(self) -> None: ...  # 22 only
    def invoke(self, name: str, *ctypes_args: object) -> None: ...
    def lookup(self, name: str) -> Callable[[object], None]: ...
    def raw_lookup(self, func_name: str) -> int: ...
    def register_runtime(self, name: str, ctypes_callback: object) -> None: ...
    def raw_register_runtime(self, name: str, callback: object) -> None: ...
    def dump_to_object_file(self, file_name: str) -> None: ...
