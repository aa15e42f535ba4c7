"""The rules of the xevm dialect."""
