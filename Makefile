PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin

.PHONY: run install stack chaos train-demo test lint

run: install
	$(BIN)/bestfirst serve --port $(PORT) --example

install: .venv/installed

stack: .venv/installed-cluster
	$(BIN)/bestfirst stack --port $(PORT)

chaos: .venv/installed-cluster
	PYTHONPATH=tests $(BIN)/python benchmarks/chaos.py

train-demo: .venv/installed-train
	rm -rf build/train-demo
	$(BIN)/bestfirst train run demo --data-dir build/train-demo

test: .venv/installed-dev
	$(BIN)/bestfirst setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@
