NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
# python3, or else a python3.1x on PATH that is new enough. With none, python3 is named as too old.
PYTHON ?= $(shell for name in python3 $(foreach n,9 8 7 6 5 4 3 2 1,python3.1$(n)); do \
  $$name -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$name && exit; done; echo python3)
BIN := .venv/bin
NEWEST := .tools/python/bin/python
PYTHONS ?= $(BIN)/python $(NEWEST)

define require_python
@$(PYTHON) -c '$(NEW_ENOUGH)' 2>/dev/null || { \
  echo "Agora needs Python 3.11 or later, and found $$($(PYTHON) -V 2>&1)." \
    "Install a newer one and run make again, or name one: make PYTHON=/path/to/python" >&2; exit 1; }
endef

# A venv that is half made, or that an old Python made, is made again.
define venv
$(require_python)
@$(1)/bin/python -c 'import pip; $(NEW_ENOUGH)' 2>/dev/null || $(PYTHON) -m venv --clear $(1)
endef

.PHONY: demo test test-browser test-harnesses test-install test-model soak fuzz lint check docs
.PHONY: bench pyz pins surface fixture

demo: .venv/ready
	$(BIN)/agora demo

# ALL=1 adds the slow tests, and replays the scenarios over a hub and on PostgreSQL.
test: .venv/ready $(if $(ALL),.tools/actionlint/ready .tools/old-git/ready .tools/new-git/ready .tools/hook-managers/ready)
	AGORA_ALL_TESTS=$(ALL) $(BIN)/pytest -q -n auto $(ARGS)

# Needs `chromium` on PATH. To keep pictures: AGORA_SCREENSHOTS=FOLDER make test-browser
test-browser: .venv/ready .tools/browser/ready
	$(BIN)/pytest -q tests/e2e/browser $(ARGS)

# The namespaces leave only loopback, and end whatever is still running when pytest does.
# Some tests only: make test-harnesses ARGS='-k codex'
test-harnesses: .venv/ready .tools/npm-ready .tools/hermes/ready
	unshare --map-root-user --net --pid --fork --kill-child --mount-proc \
	  sh -c 'ip link set lo up && "$$@"; exit $$?' sh $(BIN)/pytest -q -n auto tests/e2e/harnesses $(ARGS)

# Needs the network, and micromamba unless you name the Pythons: make test-install PYTHONS=python3.12
test-install: .venv/ready $(filter $(NEWEST),$(PYTHONS))
	AGORA_PYTHONS='$(PYTHONS)' $(BIN)/pytest -v -n auto tests/e2e/install $(ARGS)

# Real turns of a small model under llama.cpp. The first run needs micromamba, and 1.2 GB of disk.
test-model: .venv/ready .tools/llama/ready .tools/smol.gguf
	$(BIN)/pytest -q tests/e2e/model $(ARGS)

# A minute on each database: make soak SOAK_SECONDS=60 SOAK_SEED=0
soak: .venv/ready
	$(BIN)/pytest -q -s tests/e2e/soak

# Each parser for so many seconds: make fuzz ARGS='30 mentions ballots'
fuzz: .tools/fuzz/ready
	PYTHONPATH=src:tests .tools/fuzz/bin/python -m e2e.fuzz $(ARGS)

pyz:
	$(require_python)
	$(PYTHON) scripts/pyz.py dist/agora.pyz

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

docs: .venv/ready
	$(BIN)/python scripts/reference.py > docs/reference/commands.md

# What a release promises: see docs/contributing/releasing.md.
surface fixture: .venv/ready
	PYTHONPATH=tests $(BIN)/python -m released.$@ $(ARGS)

bench: .venv/ready
	$(BIN)/python -m benchmarks

pins:
	$(require_python)
	rm -rf .venv && $(PYTHON) -m venv .venv && $(BIN)/pip install -q -e '.[dev]'
	sed -i.old '2,$$d' constraints.txt && rm constraints.txt.old
	$(BIN)/pip freeze --exclude-editable >> constraints.txt

.venv/ready: pyproject.toml constraints.txt
	$(call venv,.venv)
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@

.tools/npm-ready: tests/e2e/harnesses/npm-packages.txt
	npm install --prefix .tools --no-save --no-package-lock --no-audit --no-fund $$(cat $<)
	touch $@

.tools/browser/ready: tests/e2e/browser/npm-packages.txt
	npm install --prefix .tools/browser --no-save --no-package-lock --no-audit --no-fund $$(cat $<)
	touch $@

# Once this is there, `make test` also lints the workflows that `agora forum init` writes.
.tools/actionlint/ready:
	micromamba create -q -y -p $(CURDIR)/.tools/actionlint --override-channels -c conda-forge \
	  'actionlint=1.7' 'shellcheck=0.11'
	touch $@

# The git of Ubuntu 22.04.
.tools/old-git/ready:
	micromamba create -q -y -p $(CURDIR)/.tools/old-git --override-channels -c conda-forge 'git=2.34'
	touch $@

# A git that has the reftable format.
.tools/new-git/ready:
	micromamba create -q -y -p $(CURDIR)/.tools/new-git --override-channels -c conda-forge 'git>=2.45'
	touch $@

# The real programs that write git's hooks anew.
.tools/hook-managers/ready:
	$(call venv,.tools/hook-managers)
	.tools/hook-managers/bin/pip install -q 'pre-commit==4.7.0'
	npm install --prefix .tools/hook-managers --no-save --no-package-lock --no-audit --no-fund \
	  --ignore-scripts husky@9.1.7 lefthook@2.3.3 simple-git-hooks@2.14.0
	touch $@

$(NEWEST):
	micromamba create -q -y -p $(CURDIR)/.tools/python --override-channels -c conda-forge python

.tools/hermes/ready: tests/e2e/harnesses/hermes-packages.txt
	$(call venv,.tools/hermes)
	.tools/hermes/bin/pip install -q -r $<
	touch $@

.tools/fuzz/ready: tests/e2e/fuzz/packages.txt
	$(call venv,.tools/fuzz)
	.tools/fuzz/bin/pip install -q -r $<
	touch $@

.tools/llama/ready:
	micromamba create -q -y -p $(CURDIR)/.tools/llama --override-channels -c conda-forge 'llama.cpp=*=cpu*'
	touch $@

.tools/smol.gguf: tests/e2e/model/convert.py tests/e2e/model/packages.txt
	$(call venv,.tools/convert)
	.tools/convert/bin/pip install -q -r tests/e2e/model/packages.txt
	.tools/convert/bin/python $< $@
