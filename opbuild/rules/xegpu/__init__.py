"""The rules of the xegpu dialect."""
