PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

OLDEST_PYTHON ?= 3.11
NEWEST_PYTHON ?= 3.15
PYTEST := -m pytest -q -n auto --dist worksteal

.PHONY: demo test test-oldest test-newest lint docs site benchmarks

demo: $(VENV)/.demo
	$(BIN)/python examples/demo.py

# Each core has a worker, so threads would only compete. The next two targets leave Polars its own.
test: $(VENV)/.dev
	OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/python $(PYTEST)

# The floors that pyproject.toml declares for users, with the newest test tools that suit them.
test-oldest: $(VENV)/.versions
	$(BIN)/uv venv --clear --python $(OLDEST_PYTHON) $(VENV)-oldest
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dask --extra demo --no-deps \
		--resolution lowest-direct --python $(VENV)-oldest --output-file $(VENV)-oldest/floors.txt
	$(BIN)/uv pip install --python $(VENV)-oldest --constraints $(VENV)-oldest/floors.txt -e ".[dev]"
	OMP_NUM_THREADS=1 $(VENV)-oldest/bin/python $(PYTEST)

test-newest: $(VENV)/.versions
	$(BIN)/uv venv --clear --python $(NEWEST_PYTHON) $(VENV)-newest
	$(BIN)/uv pip install --python $(VENV)-newest --upgrade -e ".[dev]"
	OMP_NUM_THREADS=1 $(VENV)-newest/bin/python $(PYTEST)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict polars_eval

docs: $(VENV)/.dev
	$(BIN)/python docs/generate_metrics.py > docs/metrics.md
	$(BIN)/python docs/generate_reference.py
	$(BIN)/python docs/generate_stubs.py > polars_eval/_metrics/__init__.pyi

site: $(VENV)/.site
	$(BIN)/python docs/build_site.py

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
