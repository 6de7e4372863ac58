PYTHON ?= python3
VENV ?= .venv
TORCH ?= torch
BIN := $(VENV)/bin

.PHONY: demo docs encoders test test-slow test-optimised lint clean

# One setting for each method: tuning would take the demo past a minute.
demo: $(VENV)/.installed
	mkdir -p demo
	$(BIN)/python docs/examples/make_demo_table.py > demo/leaves.csv
	head -n 5 demo/leaves.csv
	$(BIN)/pll-jax disambiguate demo/leaves.csv -o demo/resolved.csv --report demo/report.html
	head -n 5 demo/resolved.csv
	$(BIN)/pll-jax compare digits --flip binomial:0.5 --methods pll-bc,pp-pll,pl-knn \
		--protocol cv5 --set scaling=global --set epochs=50 --set learning_rate=0.1 \
		--set weight_decay=0.0001
	@echo "Open demo/report.html in a browser. The resolved labels are in demo/resolved.csv."

docs: $(VENV)/.installed-docs
	$(BIN)/mkdocs build --strict
	@echo "Open site/index.html. To search the pages too, run $(BIN)/mkdocs serve."

# Until this is made, the tests of pretrained encoders are skipped.
encoders: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --no-compile '$(TORCH)'
	$(BIN)/pip install --quiet --no-compile --editable '.[encoders]'

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 -m 'not slow' $(ARGS)

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 -m slow $(ARGS)

test-optimised: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --optimised -k 'numpy or scipy or reference' \
		tests/losses tests/graph tests/methods tests/numerics

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf $(VENV) build dist demo site

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-docs: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[docs]'
	touch $@ $(VENV)/.installed
