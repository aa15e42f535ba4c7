"""The rules of the pdl_interp dialect."""
