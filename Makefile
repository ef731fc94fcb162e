PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs wheel oldest

demo: .venv/installed
	$(BIN)/kernelweave demo

test: lint docs
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/mkdocs build

wheel:
	PYTHON=$(PYTHON) tests/wheel.sh

oldest:
	PYTHON=$(PYTHON) tests/oldest.sh

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
