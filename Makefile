PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo quick test lint schema

demo: $(VENV)/installed
	$(BIN)/evalreport demo

QUICK := metric_values tables tables_batches labels_and_joins misreads missing_outputs scores ranking spans survival config stats
quick: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q -n auto $(QUICK:%=tests/test_%.py)

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -q -n auto --dist worksteal

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: $(VENV)/installed
	$(BIN)/python -m evalreport.config.json_schema > docs/config.schema.json

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/installed
