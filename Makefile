PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable
# Most installed modules are never imported. The others are compiled on first use, and must then be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest

demo: .venv/.base
	$(BIN)/palmaug demo

test: lint pytest

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

pytest: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.venv:
	$(PYTHON) -m venv $@

.venv/.base: pyproject.toml constraints.txt | .venv
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | .venv
	$(INSTALL) ".[train,cluster,dev]"
	touch $@ .venv/.base
