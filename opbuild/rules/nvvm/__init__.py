"""The rules of the nvvm dialect."""
