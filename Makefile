PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
QUICK := builtin_policy core_queue long_files promises search strategies verify worker

.PHONY: docs run install stack chaos train-demo test test-quick test-contract lint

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

test-quick: .venv/installed-dev
	$(BIN)/bestfirst setup
	$(BIN)/pytest --numprocesses 2 $(QUICK:%=tests/test_%.py)

test-contract: .venv/installed-dev
	$(BIN)/bestfirst setup
	$(BIN)/pytest tests/test_verifier_contract.py

docs: .venv/installed
	$(BIN)/python tests/settings_page.py > docs/settings.md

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
