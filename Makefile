# Every target sets up what it needs in .venv. `make help` lists them.
PYTHON ?= python3
BIN := .venv/bin
# The Kafka tests mostly wait, so it pays to run more at once than there are cores.
JOBS ?= 3
# Python compiles the few modules that it imports sooner than pip compiles them all. It must keep them.
INSTALL := $(BIN)/pip install --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

# A module with a .pxd beside it is compiled in place, so a change to either calls for a new build.
HEADERS := $(shell find stream connectors -name '*.pxd')
BUILD_INPUTS := pyproject.toml setup.py $(HEADERS) $(HEADERS:.pxd=.py)

.NOTPARALLEL:
.PHONY: help demo test lint broker faults soak clean

help:
	@sed -n 's/^\([a-z]*\):.*## /make \1\t/p' Makefile | expand -t 14

demo: .venv/installed ## score simulated payments, and learn from their late chargebacks; needs no broker
	$(BIN)/deciban demo fraud

test: .venv/installed .venv/tools ## run the tests; JOBS at a time, and ARGS go to pytest
	$(BIN)/python -m pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed .venv/tools ## check style and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

broker: .venv/installed .venv/tools ## run Apache Kafka on 127.0.0.1:9092; needs Java 17 and Maven
	$(BIN)/python -m tests.broker --topics events labels $(ARGS)

faults: .venv/installed .venv/tools ## strike workers, three brokers and the network 1,000 times, and check every record
	$(BIN)/python -m tests.faults.chaos $(ARGS)

soak: .venv/installed .venv/tools ## run 5 million events through Kafka and check that memory stays flat
	$(BIN)/python -m tests.faults.soak $(ARGS)

clean: ## remove .venv and all that was built
	rm -rf .venv .cache build dist
	find stream connectors \( -name '*.so' -o -name '*.c' \) -delete

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("deciban needs Python 3.11 or later: make PYTHON=...")'
	@# Debian ships venv without the part that installs pip, so the system's pip does that.
	$(PYTHON) -m venv --without-pip .venv
	$(PYTHON) -m pip --python $(BIN)/python install --quiet 'pip>=25.1'

.venv/installed: $(BUILD_INPUTS) | $(BIN)/pip
	@echo "Installing deciban into .venv. With a C compiler this builds its core, which takes about a minute."
	@# What was built of a module that is no longer compiled would hide its source.
	@find stream connectors -name '*.so' -delete
	@# setuptools warns about every editable install that has two source roots.
	PYTHONWARNINGS=ignore $(INSTALL) --editable .
	@touch $@

.venv/tools: pyproject.toml | $(BIN)/pip
	@echo "Installing the test tools into .venv."
	$(INSTALL) --group dev
	@touch $@
