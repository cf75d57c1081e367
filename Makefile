# The tasks of a contributor. `make` lists them.
BIN := .venv/bin

.PHONY: help setup quick test lint format docs lock ci

help:
	@sed -n 's/^\([a-z]*\):.*## \(.*\)/make \1\t\2/p' Makefile

setup: ## Install the locked packages and evalsift in .venv, and the git hooks
	python3 -m venv .venv
	$(BIN)/pip install -q -c requirements-dev.txt uv
	$(BIN)/uv pip install -q -p .venv -r requirements-dev.txt -e .
	$(BIN)/pre-commit install

quick: ## Run the quick tests of every stage
	$(BIN)/pytest -q -n auto -m "not slow and not browser and not corpus"

test: ## Run every test
	$(BIN)/pytest -n auto

lint: ## Check style, the direction of imports, and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

format: ## Fix what ruff can fix
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: ## Write the generated pages of docs/
	$(BIN)/python docs/generate.py

lock: ## Pin the packages that pyproject.toml names. UV_FLAGS=--upgrade moves the old pins too
	$(BIN)/uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" -o requirements-dev.txt $(UV_FLAGS)

ci: ## Run everything that CI runs
	.ci/run
