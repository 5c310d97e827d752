PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c requirements.txt

.PHONY: report test lab data bench

report: .venv/.with-core
	$(BIN)/imbalance-report run

test: .venv/.with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q

lab: .venv/.with-lab
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter lab notebooks

data: .venv/.with-core
	$(BIN)/imbalance-report fetch-data

bench: .venv/.with-dev .venv-peer/.ready
	$(BIN)/python -m benchmarks.quality
	$(BIN)/python -m benchmarks.speed $(ARGS)

.venv/.with-core: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	@echo "Installing the pinned packages into .venv"
	$(INSTALL) -e .
	@touch $@

.venv/.with-lab .venv/.with-dev: .venv/.with-%: .venv/.with-core
	$(INSTALL) -e '.[$*]'
	@touch $@

# The SMOTEBoost peer needs an older scikit-learn, so it gets an environment of its own.
.venv-peer/.ready: pyproject.toml
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/python -m pip install --quiet -e . imbalanced-ensemble==0.2.3 scikit-learn==1.6.0
	@touch $@
