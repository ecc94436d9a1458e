PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# The install compiles nothing, so Python must keep what it compiles on first use. Many container
# images forbid that, and every command would then compile JAX again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-encoder lint install

demo: $(READY)
	$(BIN)/python -m experiments.demo

test: $(READY)
	$(BIN)/python -m pytest -n 2 --dist=worksteal -m 'not slow and not encoder'

test-slow: $(READY)
	$(BIN)/python -m pytest -n 2 -m 'slow and not encoder'

# These download pretrained encoders, and compare ours with those of transformers.
test-encoder: $(READY)
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[backbone]'
	$(BIN)/python -m pytest -m encoder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(READY)

$(READY): setup.py constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "dvae needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[test]'
	touch $@
