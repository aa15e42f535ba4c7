"""The rules of the quant dialect."""
