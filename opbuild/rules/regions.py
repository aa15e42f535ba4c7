"""Packages of formats 1 and 2 import this module. Their dialects' rules load by name."""
