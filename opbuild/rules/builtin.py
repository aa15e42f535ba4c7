"""The builtin dialect needs no rules, but packages of formats 1 and 2 import this module."""
