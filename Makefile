PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint studio

demo: .venv/local.installed
	$(BIN)/keepgate demo
	@echo "To have these commands on your path: . $(BIN)/activate"

test: .venv/dev.installed
	$(BIN)/pytest -q -n 2

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

studio: .venv/local.installed .venv/studio.installed
	$(BIN)/langgraph dev

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "keepgate needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[$*]'
	@touch $@
