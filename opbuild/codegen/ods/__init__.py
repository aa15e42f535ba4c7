"""The ODS front end: TableGen records in, schemas out. It never imports the MLIR bindings."""

from opbuild.codegen.ods.ops import read, read_all

__all__ = ["read", "read_all"]
