PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: setup models demo test quick small small-demo wheel lint

setup: $(VENV)/installed

$(VENV)/installed: pyproject.toml setup.py $(wildcard requirements/*.txt)
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev,deepspeed]'
	touch $@

# Everything that the demo and the tests download. After this they need no network.
models: $(VENV)/models

$(VENV)/models: $(VENV)/installed tests/support/fetch_models.py
	$(BIN)/python -m tests.support.fetch_models
	touch $@

demo: setup
	$(BIN)/sightread annotate examples/images demo/results --draw demo/pictures
	$(BIN)/sightread evaluate examples/labels demo/results
	@echo "Polygons and text are in demo/results, and pictures in demo/pictures."

# Two files at once. Idle threads must sleep, or each would slow the other.
PYTEST := OMP_WAIT_POLICY=passive $(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

test: models
	$(PYTEST)

quick: models
	OMP_NUM_THREADS=1 $(PYTEST) -m "not ray"

# The two small installs, in a folder of their own. `small-demo` needs no network.
SMALL := .venv-small

small:
	rm -rf $(SMALL) && $(PYTHON) -m venv $(SMALL)
	SIGHTREAD_INSTALL=fast $(SMALL)/bin/python -m pip install --quiet .
	$(SMALL)/bin/sightread spot examples/images --config fast >/dev/null && du -sm $(SMALL)
	SIGHTREAD_INSTALL=fast-jobs $(SMALL)/bin/python -m pip install --quiet .
	du -sm $(SMALL)

small-demo:
	$(SMALL)/bin/sightread annotate examples/images demo/small --config fast
	$(SMALL)/bin/sightread evaluate examples/labels demo/small

wheel: setup
	$(BIN)/python -m build --wheel

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
