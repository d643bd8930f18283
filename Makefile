PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-real reports lock

demo: .venv/.requirements
	$(BIN)/edlib run demo --out out/demo

test: .venv/.requirements-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

# Needs Herlev and PBC in the folder $EDLIB_DATA.
test-real: .venv/.requirements-test
	$(BIN)/pytest -q -m real_data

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
LOCK := uv pip compile -q pyproject.toml --universal --python-version 3.11 --no-header --no-annotate
lock:
	$(LOCK) -o requirements.txt
	$(LOCK) --extra test -c requirements.txt -o requirements-test.txt
