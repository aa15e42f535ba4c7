# MLIR 19's bindings, with mlir-opt, llvm-tblgen and the .td files. Install opbuild into it without the `mlir` extra.
name: opbuild
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - mlir=19.1.7
  - mlir-python-bindings=19.1.7
  - numpy
  - pip>=25.1
