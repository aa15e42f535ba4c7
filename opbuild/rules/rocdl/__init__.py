"""The rules of the rocdl dialect."""
