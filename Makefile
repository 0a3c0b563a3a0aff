PYTHON ?= python3
BIN := .venv/bin
PINS := requirements/layer.txt requirements/cli.txt
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python $(addprefix --requirements ,$(PINS))
DEV_REQUIREMENTS := $(wildcard requirements/dev.txt requirements/browser.txt)

.PHONY: install run test test-range lint bench verifier build-CoreLayer

install: .venv/.installed

run: install
	$(BIN)/errata serve $(ARGS)

test: .venv/.dev-installed .venv/.clients-installed
	$(BIN)/pytest $(ARGS)

# The tests with each dependency at one end of its range: RESOLUTION=lowest-direct, or highest.
RESOLUTION ?= lowest-direct
test-range: | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .tools/range
	$(BIN)/uv pip compile --quiet --python $(BIN)/python --resolution $(RESOLUTION) --no-deps pyproject.toml >.tools/range/ends.txt
	$(BIN)/uv pip install --quiet --python .tools/range/bin/python uv --editable . $(addprefix --requirements ,.tools/range/ends.txt $(DEV_REQUIREMENTS))
	.tools/range/bin/pytest $(ARGS)

lint: .venv/.dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev-installed
	benchmarks/run.sh $(ARGS)

# PyTorch is large, and `transformers` needs an older `tokenizers`: training has an environment of its own.
verifier: | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .tools/training
	$(BIN)/uv pip install --quiet --python .tools/training/bin/python --editable . --requirements training/requirements.txt
	.tools/training/bin/python -m training .tools/verifier $(ARGS)

# `sam build` calls these two. They do not install Errata, as onnxruntime has no wheels for some deployers' machines.
BUILD := PYTHONPATH=layers/core $(BIN)/uv run --quiet --no-project --isolated --python 3.13 \
	--with-requirements requirements/build.txt python infra/build.py

build-CoreLayer: | $(BIN)/uv
	$(BUILD) layer "$(ARTIFACTS_DIR)"

build-%Function: | $(BIN)/uv
	$(BUILD) function "$(ARTIFACTS_DIR)"

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "Errata needs Python 3.11 or later: try make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv==0.13.15

.venv/.installed: pyproject.toml $(PINS) | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/.dev-installed: .venv/.installed $(DEV_REQUIREMENTS)
	$(INSTALL) --editable . $(addprefix --requirements ,$(DEV_REQUIREMENTS))
	@touch $@

# The frameworks that run the examples of docs/apps.md. Without Node.js, the Vercel AI SDK's test is skipped.
.venv/.clients-installed: requirements/clients.txt tests/clients/package.json | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/clients
	$(BIN)/uv pip install --quiet --python .venv/clients/bin/python --requirements requirements/clients.txt
	if command -v npm >/dev/null; then npm install --silent --no-audit --no-package-lock --ignore-scripts --prefix tests/clients; fi
	@touch $@
