PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint wheel-test

demo: $(INSTALLED)
	$(BIN)/onlooker demo

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The built wheel must hold everything that the demo needs.
wheel-test: $(INSTALLED)
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --target build/site .
	cd build && PYTHONPATH=site ../$(BIN)/python ../tests/wheel_smoke.py

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
