PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/pip install --quiet
PEERS := .venv-peers/bin
# A conda environment may have a PyBullet that pip could only compile. Then .venv uses that one.
CONDA_BULLET := $(wildcard $(shell $(PYTHON) -c "import sys; print(sys.base_prefix)")/conda-meta/pybullet-[0-9]*)

.PHONY: train test test-all quick lint docs benchmark

train: .venv/installed
	$(BIN)/python train.py configs/pendulum.json

test: lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not long"

test-all: lint
	$(BIN)/pytest -n 2 --dist worksteal

quick: lint
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow and not long"

docs: .venv/installed
	$(BIN)/python docs/params_tables.py

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-for-tests .venv-peers/installed
	$(BIN)/python -m benchmarks.speed --peers $(PEERS)/python
	$(BIN)/python -m benchmarks.fastest --peers $(PEERS)/python
	$(BIN)/python -m benchmarks.to_a_score --peers $(PEERS)/python
	$(BIN)/python -m benchmarks.chart

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(if $(CONDA_BULLET),--system-site-packages) .venv
	$(INSTALL) -r requirements.txt -e ".$(if $(CONDA_BULLET),[bullet])"
	touch $@

.venv/installed-for-tests: .venv/installed Makefile
	$(INSTALL) -r requirements.txt -e ".[test,envpool,export,ray,search,wandb,mlflow]"
	touch $@

.venv-peers/installed: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	$(PEERS)/pip install --quiet -r benchmarks/requirements.txt
	touch $@
