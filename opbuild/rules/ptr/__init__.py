"""The rules of the ptr dialect."""
