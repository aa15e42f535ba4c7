"""Dialects' own types and attributes. The bindings make them only from text, so one format both writes and reads it."""
