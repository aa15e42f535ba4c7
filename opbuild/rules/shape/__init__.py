"""The rules of the shape dialect."""
