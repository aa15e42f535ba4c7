# Every target sets up the environment that it needs, on first use, in .venv or .env-*.
# ARGS goes to the target's command, as in `make test ARGS="-k expand_shape"`.

PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

# An install holds a copy of the stubs and of the metadata, so it is redone when they change.
INSTALLED := pyproject.toml $(wildcard stubs/mlir/*.pyi)

# The Python of an environment, with that environment's programs first on the PATH.
python = PATH="$(CURDIR)/$(1)/bin:$$PATH" $(1)/bin/python
install = $(1)/bin/python -m pip install --quiet --disable-pip-version-check

.PHONY: help demo test lint generate check-generated sweep bench clean
.PHONY: test-19 test-checkers test-tensorflow test-iree test-hosts test-install test-model test-oldest
.DELETE_ON_ERROR:
.NOTPARALLEL:
.SECONDARY:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-16s %s\n", $$1, $$2 }' Makefile
	@echo 'make test-3.14        Run the tests on that Python, or any other (needs micromamba, mamba or conda)'

demo: .venv/.demo ## Build and emit a module, and watch mypy reject an incomplete builder
	$(call python,.venv) -m opbuild demo $(ARGS)

test: .venv/.test ## Run the tests on MLIR 22
	$(call python,.venv) -m pytest -n 2 $(ARGS)

lint: .venv/.test ## Run ruff on all code, and mypy on the source
	$(call python,.venv) -m ruff check .
	$(call python,.venv) -m ruff format --check .
	$(call python,.venv) -m mypy --strict opbuild stubs/mlir

generate: .venv/.test ## Regenerate the dialects from ODS
	$(call python,.venv) -m opbuild.codegen $(ARGS)

check-generated: .venv/.test ## Fail if regenerating would change anything
	$(call python,.venv) -m opbuild.codegen --check

test-19: .env-19/.ready ## Run the tests on MLIR 19 (needs micromamba, mamba or conda)
	$(call python,.env-19) -m pytest -n 2 $(ARGS)

test-3.%: .env-3.%/.ready
	$(call python,.env-3.$*) -m pytest -n 2 $(ARGS)

test-oldest: .env-oldest/.ready ## Test the plugin on the oldest mypy, and arrays on the oldest NumPy
	$(call python,.env-oldest) -m pytest -n 2 tests/plugin tests/codecs tests/arrays tests/jit $(ARGS)

test-checkers: .venv/.checkers ## Test the typestates under basedpyright, ty and pyrefly
	$(call python,.venv) -m pytest tests/checkers $(ARGS)

test-tensorflow: .env-tensorflow/.ready ## Run the tests that need TensorFlow
	$(call python,.env-tensorflow) -m pytest tests/tensorflow_runs $(ARGS)

test-iree: .env-iree/.ready ## Build, compile and run with IREE's bindings alone
	$(call python,.env-iree) -m pytest tests/iree tests/newer/test_this_host.py $(ARGS)

test-hosts: .env-hosts/.ready ## Test the choice among several bindings, and building on the newer ones
	$(call python,.env-hosts) -m pytest tests/host/test_hosts.py tests/newer/test_lifted_on_22.py tests/stablehlo $(ARGS)
	OPBUILD_HOST=torch_mlir $(call python,.env-hosts) -m pytest tests/newer/test_this_host.py tests/define/test_ops.py tests/define/test_types.py
	OPBUILD_HOST=jaxlib.mlir $(call python,.env-hosts) -m pytest tests/newer/test_this_host.py

test-install: .venv/.install ## Test installs from a wheel and from a git URL
	$(call python,.venv) -m pytest tests/install $(ARGS)

test-model: .venv/.model ## Download MiniLM and distilgpt2 (440 MB), run them and compare the results
	$(call python,.venv) -m pytest tests/real_model $(ARGS)

sweep: .venv/.test ## Run the long sweep of tests/sweep
	$(call python,.venv) -m tests.sweep $(ARGS)

bench: .venv/.bench ## Run the benchmarks
	$(call python,.venv) -m benchmarks $(ARGS)

clean: ## Remove the environments
	rm -rf .venv .env-*

# Environments. A stamp file is written last, so an interrupted set-up is redone.

.venv/.created .env-hosts/.created .env-iree/.created .env-oldest/.created .env-tensorflow/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("opbuild needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv $(@D)
	$(call install,$(@D)) 'pip>=25.1'
	@touch $@

.env-19/.created: environment.yml
	$(if $(CONDA),,$(error MLIR 19 comes from conda-forge: install micromamba, mamba or conda))
	rm -rf $(@D)
	$(CONDA) env create --quiet --yes --prefix "$(CURDIR)/$(@D)" --file environment.yml
	@touch $@

.env-3.%/.created:
	$(if $(CONDA),,$(error Other versions of Python come from conda-forge: install micromamba, mamba or conda))
	rm -rf $(@D)
	$(CONDA) create --quiet --yes --prefix "$(CURDIR)/$(@D)" --channel conda-forge python=3.$* 'pip>=25.1'
	@touch $@

.venv/.demo: NEEDS = --editable '.[mlir]' --group mypy
.venv/.test: NEEDS = --editable '.[mlir,generate]' --group test --group onnx
.venv/.checkers: NEEDS = --editable '.[mlir]' --group test --group checkers
.venv/.install: NEEDS = --editable '.[mlir]' --group test --group install
.venv/.model: NEEDS = --editable '.[mlir]' --group test --group model
.venv/.bench: NEEDS = --editable '.[mlir]' --group test --group bench
.env-19/.ready: NEEDS = --editable . --group test --group onnx
.env-3.%/.ready: NEEDS = --editable '.[mlir,generate]' --group test --group onnx
.env-oldest/.ready: NEEDS = --editable '.[mlir]' --group oldest
.env-hosts/.ready: NEEDS = --editable '.[mlir,generate]' --group test --group hosts
.env-iree/.ready: NEEDS = --editable . --group test --group iree
.env-tensorflow/.ready: NEEDS = --editable '.[mlir]' --group test --group tensorflow

.venv/.demo .venv/.test .venv/.checkers .venv/.install .venv/.model .venv/.bench: .venv/.created $(INSTALLED)
	$(call install,$(@D)) $(NEEDS)
	@touch $@

.env-%/.ready: .env-%/.created $(INSTALLED)
	$(call install,$(@D)) $(NEEDS)
	@touch $@
