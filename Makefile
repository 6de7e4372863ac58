PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch
BIN := $(VENV)/bin

.PHONY: demo encoders test test-optimised lint clean

demo: $(VENV)/.installed
	$(BIN)/pll-jax compare digits --flip binomial:0.5 --methods auto,pll-bc,proden,naive,pl-knn \
		--protocol cv5 --validation 0.2 --set epochs=50 --set scaling=global --set budget=2

# Until this is made, the tests of pretrained encoders are skipped.
encoders: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --no-compile '$(TORCH)'
	$(BIN)/pip install --quiet --no-compile --editable '.[encoders]'

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 $(ARGS)

test-optimised: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --optimised -k 'numpy or scipy or reference' \
		tests/losses tests/graph tests/methods tests/numerics

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf $(VENV) build dist

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@ $(VENV)/.installed
