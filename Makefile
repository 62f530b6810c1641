PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test lint constraints typescript

run: install
	@exec $(BIN)/wellkept serve --demo $(if $(PORT),--port $(PORT))

install: .venv/.installed

test: .venv/.installed-dev
	$(BIN)/pytest -n 2 $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	WELLKEPT_DATA_DIR=.mypy_cache/data $(BIN)/mypy
	$(BIN)/lint-imports

# The TypeScript client, typed from this checkout's schema, as dist/wellkept-<version>.tgz.
typescript: .venv/.installed
	mkdir -p dist
	WELLKEPT_DATA_DIR=build/data $(BIN)/python manage.py spectacular --format openapi-json --file client/typescript/openapi.json
	cd client/typescript && npm ci --ignore-scripts && npm pack --pack-destination ../../dist

constraints: .venv/.installed-dev
	$(BIN)/python -m pip freeze --exclude wellkept --exclude wellkept-client > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Wellkept needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Wellkept into .venv"
	@$(INSTALL) -c constraints.txt -e .
	@touch $@

.venv/.installed-dev: pyproject.toml client/pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Wellkept, its client and its test tools into .venv"
	@$(INSTALL) -c constraints.txt -e '.[dev]' -e client
	@touch $@ .venv/.installed
