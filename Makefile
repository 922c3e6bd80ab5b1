PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
# The version is in the name, so that another interpreter gets a new environment.
VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
READY := $(VENV)/.installed-$(VERSION)
# Where deprecation warnings are errors, pip's own are exempt.
INSTALL := PYTHONWARNINGS= $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
OUT ?= results/runs
# Further options for `bench`, as in: make reproduce ARGS="--large"
ARGS ?=

.PHONY: install run reproduce compare smoke test lint speed clean

install: $(READY)

# Each target installs only what it runs: the package, and at most the extra of its own name.
$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14))' || { echo \
	  "basisbench needs Python 3.14 or later. Name it, as in: make run PYTHON=python3.14" >&2; exit 1; }
	@echo "Setting up $(VENV), which takes about a minute." >&2
	@test -x $(BIN)/python$(VERSION) -a -x $(BIN)/pip || PYTHONWARNINGS= $(PYTHON) -m venv --clear $(VENV)
	@$(INSTALL) .
	@touch $@

$(READY)-%: $(READY)
	@$(INSTALL) ".[$*]"
	@touch $@

run: $(READY)
	@$(BIN)/bench run --dataset concrete --offline --out $(OUT)/concrete $(ARGS)

reproduce: $(READY)
	@$(BIN)/bench reproduce --out $(OUT)/reproduce $(ARGS)

TABLE_I := concrete energy-heating energy-cooling abalone cpusmall mg space-ga
IDA := breast-cancer diabetis thyroid ripley banana twonorm ringnorm

compare: $(READY)-compare
	@$(BIN)/bench run $(TABLE_I:%=--dataset %) --splits fresh --rounds 20 \
	  $(addprefix --method ,lpbn rbf rf svr nn elm gbdt gp lpbn-plus) \
	  --out $(OUT)/compare-regression $(ARGS)
	@$(BIN)/bench run $(IDA:%=--dataset %) $(addprefix --method ,ofs svm ofs-plus) \
	  --out $(OUT)/compare-classification $(ARGS)
	@$(BIN)/python compare/figures.py $(OUT)

smoke: $(READY)
	@bash .ci/smoke $(BIN)/bench $(OUT)/smoke $(ARGS)

test: $(READY)-test
	$(BIN)/pytest --quiet --numprocesses auto --dist worksteal

lint: $(READY)-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

speed: $(READY)-speed
	$(BIN)/python tests/speed/kernels.py
	$(BIN)/python tests/speed/forest.py
	$(BIN)/python tests/speed/regressors.py
	$(BIN)/python tests/speed/classifiers.py
	$(BIN)/python tests/speed/lpbn_plus.py
	$(BIN)/python tests/speed/pipeline.py
	$(BIN)/python tests/speed/commands.py

# Stored results in results/runs are kept.
clean:
	rm -rf $(VENV) dist .hypothesis .mypy_cache .pytest_cache .ruff_cache
	find benchmark tests -name __pycache__ -prune -exec rm -rf {} +
