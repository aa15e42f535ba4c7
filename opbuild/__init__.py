"""Typestate builders for MLIR operations."""
