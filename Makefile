# Every target sets up .venv by itself. Pass options with ARGS, as in: make run ARGS="--llvm 9"
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --quiet --disable-pip-version-check
C := $(wildcard ptxstress/sensors/native/agent/*.[ch] ptxstress/compilers/lifting/*.c)
BUILD := pyproject.toml hatch_build.py $(C) $(wildcard ptxstress/sensors/native/agent/*.S)

.PHONY: run test test-all lint benchmark bytecode

# A verdict is an answer, not a broken build. Python also exits with 1 if it cannot start ptxstress.
run: .venv/installed bytecode
	@$(BIN)/ptxstress --version >/dev/null
	@$(BIN)/ptxstress run --threads 16 $(ARGS) corpus/; code=$$?; \
	case $$code in \
	1) echo "ptxstress exited with 1: it found a fault, as reported above." >&2 ;; \
	3) echo "ptxstress exited with 3: the run was inconclusive." >&2 ;; \
	*) exit $$code ;; \
	esac

test: .venv/installed-dev bytecode
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

test-all: lint bytecode
	$(BIN)/pytest -n auto --dist worksteal -m "" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/clang-format --dry-run --Werror $(C)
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

.venv/installed: $(BUILD) | $(BIN)/python
	$(PIP) --editable .
	@touch $@

.venv/installed-dev: $(BUILD) | $(BIN)/python
	$(PIP) --editable ".[dev]"
	@touch $@ .venv/installed
