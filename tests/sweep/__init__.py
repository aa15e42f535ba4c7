"""Gives every generated op random, mostly wrong, arguments. `python -m tests.sweep --help` has the options."""
