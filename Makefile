PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs benchmarks

demo: $(VENV)/.demo
	$(BIN)/python examples/demo.py

test: $(VENV)/.dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n auto --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict polars_eval

docs: $(VENV)/.dev
	$(BIN)/python docs/generate_metrics.py > docs/metrics.md
	$(BIN)/python docs/generate_verbs.py > docs/verbs.md
	$(BIN)/python docs/generate_stubs.py > polars_eval/_metrics/__init__.pyi

benchmarks: $(VENV)/.bench
	for name in speed units splits delta bootstrap dashboard memory cluster; do \
		$(BIN)/python benchmarks/$$name.py || exit 1; \
	done
	$(BIN)/python benchmarks/monitoring.py size summarize year

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installs the extra of that name.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[$*]"
	touch $@
