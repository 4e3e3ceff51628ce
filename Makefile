PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
INSTALLED := .venv/.installed
INSTALL ?= $(BIN)/python -m pip install --no-compile

# Packages are installed without bytecode, so that only the modules in use are compiled, and each of those once.
unexport PYTHONDONTWRITEBYTECODE
# The two test processes have a core each.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

.PHONY: demo test pytest quick lint wheel

demo: $(INSTALLED)
	$(BIN)/longreach demo

test: lint pytest

pytest: $(INSTALLED)
	$(PYTEST)

quick: $(INSTALLED)
	$(BIN)/ruff check .
	$(PYTEST) $(addprefix tests/,core scoring fillers strategies)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(INSTALLED)
	$(BIN)/python tests/release/wheel_check.py $(PYTHON)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'longreach needs Python 3.11 or later: make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	$(INSTALL) --quiet --constraint constraints.txt --editable ".[local,parquet,ray,bedrock,azure,socks,dev]"
	touch $@
