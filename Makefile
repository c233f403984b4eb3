PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run install test lint

run: install
	$(BIN)/bestfirst serve --port $(PORT) --example

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/bestfirst setup
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
