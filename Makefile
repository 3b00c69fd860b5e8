# Every target sets up .venv by itself. Pass options with ARGS, as in: make run ARGS="--llvm 9"
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --quiet --disable-pip-version-check

.PHONY: run test test-all lint benchmark bytecode

run: .venv/installed bytecode
	@$(BIN)/ptxstress run --threads 16 $(ARGS) corpus/

test: .venv/installed-dev bytecode
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-all: lint bytecode
	$(BIN)/pytest -n auto --dist worksteal -m "" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A plain install of its own: the development tools' start-up hooks would skew the ratios.
benchmark:
	$(PYTHON) -m venv .venv-benchmark
	.venv-benchmark/bin/python -m pip install --quiet --quiet --disable-pip-version-check ".[benchmark]"
	.venv-benchmark/bin/python -m benchmarks $(ARGS)

# Each worker is a new interpreter, which would compile the sources again where Python may not cache.
bytecode: | $(BIN)/python
	@$(BIN)/python -m compileall -q ptxstress

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(PIP) --editable ".[dev]"
	@touch $@ .venv/installed
