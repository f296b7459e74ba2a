# Each target does its own set-up. It needs Python 3.11 or later; say which with `make PYTHON=python3.12 ...`.
SHELL := bash
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: run app solaraviz docs test lint bench setup test-mesa-3.5 test-lowest

run: setup  ## Compare all policies. Pass arguments as in `make run ARGS="karate --budget 2"`.
	$(BIN)/abm compare $(ARGS)

app: setup
	$(BIN)/abm app $(ARGS)

solaraviz: setup $(VENV)/vue2
	PYTHONPATH=$(VENV)/vue2 JUPYTER_PATH=$(VENV)/vue2/share/jupyter SOLARA_TELEMETRY_MIXPANEL_ENABLE=False \
	    $(BIN)/solara run examples/mesa_solaraviz.py --no-check-version

docs: $(VENV)/.dev  ## Build the manual in site/. `.venv/bin/mkdocs serve` shows it, with search.
	$(BIN)/mkdocs build --strict

test: $(VENV)/.dev $(VENV)/vue2
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(INSTALL) --constraint constraints.txt --editable ".[bench,dev]"
	$(BIN)/python -m benchmarks $(ARGS)

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Try make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	@echo "1/3 Installing the libraries. The first time, this takes a few minutes, most of them for torch."
	@set -o pipefail; $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable . \
	    | grep --line-buffered -oE '^(Collecting [A-Za-z0-9_.-]+|Installing collected packages|Successfully installed)'
	@echo "2/3 Fetching the app's scripts, so that it works offline."
	@$(BIN)/python -m viz.assets
	@echo "3/3 Compiling the kernels, on every core."
	@$(BIN)/python -m abm.cli.warm_up
	@touch $@

# Mesa's own page needs older widgets than our app does.
VUE2 = $(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(VENV)/vue2 \
    altair==6.4.0 narwhals ipyvue==1.13.0 ipyvuetify==1.12.0
$(VENV)/vue2: | $(VENV)/.installed
	$(VUE2)

$(VENV)/.dev: $(VENV)/.installed
	$(INSTALL) --constraint constraints.txt --editable ".[dev]"
	@touch $@

# Other versions than the pinned ones, each in an environment of its own. torch is left out, and its tests skip.
# The newest release of everything, on Python 3.12, where Mesa is 3.5:
test-mesa-3.5: PYTHON := python3.12
test-mesa-3.5: VENV := .venv-3.12
test-mesa-3.5: ALSO := "mesa>=3.5"
# The lowest version that pyproject.toml states of each dependency, on the oldest Python:
test-lowest: PYTHON := python3.11
test-lowest: VENV := .venv-lowest
test-lowest: VERSIONS := lowest

test-mesa-3.5 test-lowest: BIN = $(VENV)/bin
test-mesa-3.5 test-lowest:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python .ci/requirements.py $(VERSIONS) > $(VENV)/needs.txt
	$(BIN)/python -m pip install --quiet --requirement $(VENV)/needs.txt $(ALSO)
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	$(VUE2)
	$(BIN)/python -m viz.assets
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)
