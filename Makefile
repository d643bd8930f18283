PYTHON ?= python3
BIN := .venv/bin
UV ?= uv

.PHONY: demo test test-quick test-real test-lowest reports lock check-lock

demo: .venv/.requirements
	$(BIN)/edlib run demo --out out/demo

test: .venv/.requirements-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile

# About a minute: all but the tests that start notebooks, browsers, clusters or other processes.
SLOW := classifier commands compiled html published report resume review your_method
test-quick: .venv/.requirements-test
	$(BIN)/pytest -q -n 2 --dist loadfile $(SLOW:%=--ignore=tests/test_%.py)

# Needs the public datasets in the folder $EDLIB_DATA.
test-real: .venv/.requirements-test
	$(BIN)/pytest -q -m real_data

# The tests with every direct dependency at the minimum that pyproject.toml declares. Needs uv.
LOWEST ?= .venv/lowest
test-lowest:
	$(UV) venv -q --clear --python 3.11 $(LOWEST)
	$(UV) pip install -q --python $(LOWEST) --resolution lowest-direct --only-binary :all: -r pyproject.toml --extra test
	$(UV) pip install -q --python $(LOWEST) --no-deps -e .
	$(LOWEST)/bin/pytest -q -n 2 --dist loadfile

# The committed study. With an empty cache it takes hours: see docs/reports.md.
reports: .venv/.requirements
	$(BIN)/python -m pip install -c requirements.txt -e ".[peers,deep]"
	$(BIN)/edlib run published --out reports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "edlib needs Python 3.11+: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.%: %.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -r $<
	$(BIN)/python -m pip install -q --no-deps -e .
	touch $@

# After a change of dependencies. Needs uv.
LOCK := $(UV) pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(LOCK) -o requirements.txt
	$(LOCK) --extra test -c requirements.txt -o requirements-test.txt

# Both locks, and the extras beside them, must resolve to wheels alone on each supported platform. Needs uv.
PLATFORMS := x86_64-manylinux_2_28 x86_64-pc-windows-msvc aarch64-apple-darwin
WHEELS := MACOSX_DEPLOYMENT_TARGET=14.0 $(UV) pip compile -q --only-binary :all:
check-lock:
	@set -e; for platform in $(PLATFORMS); do for python in 3.11 3.12 3.13; do \
	  echo "$$platform, Python $$python"; \
	  target="--python-platform $$platform --python-version $$python"; \
	  $(WHEELS) $$target requirements.txt requirements-test.txt >/dev/null; \
	  $(WHEELS) $$target requirements.txt pyproject.toml --all-extras >/dev/null; \
	done; done
