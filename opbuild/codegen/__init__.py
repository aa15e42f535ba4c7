"""The generator: ODS or OpDef, to a schema, to Python. Internal; users run `opbuild generate`."""
