"""The rules of the amx dialect."""
