"""Measures opbuild against the other ways to build MLIR from Python. `make bench` runs it."""
