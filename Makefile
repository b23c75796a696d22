# Every target sets up what it needs in .venv. `make help` lists them.
PYTHON ?= python3
BIN := .venv/bin

# A module with a .pxd beside it is compiled in place, so a change to either calls for a new build.
HEADERS := $(shell find stream connectors -name '*.pxd')
BUILD_INPUTS := pyproject.toml $(wildcard setup.py $(HEADERS) $(HEADERS:.pxd=.py))

.PHONY: help demo test lint broker faults soak clean

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1\t/p' Makefile | expand -t 14

demo: .venv/installed ## score and learn a real stream; needs no broker
	$(BIN)/deciban demo

test: .venv/installed-dev ## run the tests; ARGS go to pytest
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/installed-dev ## check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

broker: .venv/installed-dev ## run Apache Kafka on 127.0.0.1:9092; needs Java 17 and Maven
	$(BIN)/python -m tests.broker --topics events labels $(ARGS)

faults: .venv/installed-dev ## kill workers 200 times and check every record
	$(BIN)/python -m tests.faults.kills $(ARGS)

soak: .venv/installed-dev ## run 5 million events through Kafka and check that memory stays flat
	$(BIN)/python -m tests.faults.soak $(ARGS)

clean: ## remove .venv and all that was built
	rm -rf .venv .cache build dist
	find stream connectors \( -name '*.so' -o -name '*.c' \) -delete

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("deciban needs Python 3.11 or later: make PYTHON=...")'
	@# Debian ships venv without the part that installs pip, so the system's pip does that.
	$(PYTHON) -m venv --without-pip .venv
	$(PYTHON) -m pip --python $(BIN)/python install --quiet pip

.venv/installed: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing deciban into .venv. With a C compiler this builds its core, which takes a minute or two."
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-dev: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing deciban and its test tools into .venv. This takes a few minutes."
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch .venv/installed $@
