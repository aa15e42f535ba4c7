"""The rules of the async dialect."""
