# `make run` and `make test` set up everything that they need, inside this folder.

VENV := .venv
BIN := $(VENV)/bin
FULL := .venv-full
UV := $(or $(shell command -v uv),.tools/uv/bin/uv)
SEAWEEDFS := .tools/seaweedfs
WEED := $(or $(shell command -v weed),$(SEAWEEDFS)/bin/weed)
ACTIONLINT := .tools/actionlint/bin
SCHEMATHESIS := .tools/schemathesis/bin
LLAMA_CPP := .tools/llama.cpp
NPM_TOOLS := .tools/node_modules/.bin
PARALLEL := --numprocesses logical --maxprocesses 4 --dist worksteal
# Trust the certificates that the system trusts, as pip does.
export UV_SYSTEM_CERTS ?= 1

.PHONY: run test test-full lint generate bench chromium

run: $(VENV)/.ready
	@$(BIN)/python policies/examples/shop/demo.py

test: $(VENV)/.ready
	$(BIN)/pytest $(PARALLEL)

# The tests that need torch, an outside program or the data sets. With more threads than cores, torch crawls.
test-full: | $(SCHEMATHESIS)/schemathesis chromium
test-full: | $(or $(shell command -v llama-server),$(LLAMA_CPP)/bin/llama-server)
test-full: $(FULL)/.ready | $(WEED) $(or $(shell command -v actionlint),$(ACTIONLINT)/actionlint) $(NPM_TOOLS)/yaml-language-server
	PATH="$(CURDIR)/$(NPM_TOOLS):$$PATH:$(CURDIR)/$(SEAWEEDFS)/bin:$(CURDIR)/$(LLAMA_CPP)/bin:$(CURDIR)/$(ACTIONLINT):$(CURDIR)/$(SCHEMATHESIS)" \
		WILDFLARE_THREADS=1 OMP_NUM_THREADS=1 $(FULL)/bin/pytest $(PARALLEL) --full -m full

lint: $(VENV)/.ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# schemas/ and docs/reference.md come from the plugins' classes.
generate: $(VENV)/.ready
	$(BIN)/python schemas/generate.py

# Rewrites the figures in docs/performance.md. ARGS="peers proxy" measures only those parts.
bench: $(VENV)/.ready | $(UV)
	$(UV) pip install --quiet --python $(VENV) --group benchmarks
	$(BIN)/python benchmarks/speed.py $(ARGS)

$(FULL)/.ready: EXTRAS := [train,ray]
$(FULL)/.ready: MORE_GROUPS := --group browser
%/.ready: pyproject.toml .python-version | $(UV)
	@$(UV) venv --quiet --allow-existing $* || { \
		echo "Wildflare needs Python $$(cat .python-version), and uv could neither find nor fetch it."; \
		echo "Install it from https://www.python.org/downloads/ and run this again."; exit 1; }
	$(UV) pip install --quiet --compile-bytecode --python $* --editable '.$(EXTRAS)' --group dev $(MORE_GROUPS)
	@touch $@

.tools/uv/bin/uv:
	@for python in python3 /usr/bin/python3; do \
		$$python -m venv .tools/uv 2>/dev/null && .tools/uv/bin/python -m pip install --quiet uv && exit; \
	done; \
	echo "Wildflare sets itself up with uv. Install it from https://docs.astral.sh/uv/ and run this again."; exit 1

# The S3 server that the store is tested against.
$(SEAWEEDFS)/bin/weed:
	@command -v micromamba >/dev/null || { \
		echo "The full tests need SeaweedFS. Put its weed program on PATH, or install micromamba and run this again."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/$(SEAWEEDFS) --channel conda-forge seaweedfs

# The model server that the proxy is tested against.
$(LLAMA_CPP)/bin/llama-server:
	@command -v micromamba >/dev/null || { \
		echo "The full tests need llama.cpp. Put llama-server on PATH, or install micromamba and run this again."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/$(LLAMA_CPP) --channel conda-forge 'llama.cpp=*=$(if $(filter Darwin,$(shell uname)),,cpu)*'

$(ACTIONLINT)/actionlint:
	@command -v micromamba >/dev/null || { \
		echo "The full tests need actionlint. Put it on PATH, or install micromamba and run this again."; exit 1; }
	micromamba create --yes --quiet --prefix $(CURDIR)/.tools/actionlint --channel conda-forge actionlint

# The playground is tested in it. With apt and root, as in CI, it is installed.
chromium:
	@command -v chromium >/dev/null || { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -qq --yes chromium; } || { \
		echo "The full tests need Chromium. Put chromium on PATH, and run this again."; exit 1; }

# It needs an older jsonschema-rs than Wildflare does, so it has an environment of its own.
$(SCHEMATHESIS)/schemathesis: | $(UV)
	$(UV) venv --quiet --allow-existing .tools/schemathesis
	$(UV) pip install --quiet --compile-bytecode --python .tools/schemathesis schemathesis

# An editor's language server, and Microsoft's package that holds the SARIF schema.
$(NPM_TOOLS)/yaml-language-server:
	@command -v npm >/dev/null || { echo "The full tests need Node.js 26. Install it and run this again."; exit 1; }
	npm install --silent --ignore-scripts --prefix .tools yaml-language-server @microsoft/jest-sarif
