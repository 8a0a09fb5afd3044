PYTHON ?= python3
VENV ?= .venv
# Extra requirements for a new environment, such as PINS='jax==0.12.2'.
PINS ?=
BIN = $(VENV)/bin

.PHONY: demo test test-slow gpu-compile gpu-check lint docs notebooks benchmark figures

demo: $(VENV)/.installed-base
	$(BIN)/hopjax recall
	$(BIN)/hopjax capacity

# SIZE=full gives tighter intervals and larger networks. ONLY names some of the studies.
SIZE ?= quick
figures: $(VENV)/.installed-figures
	$(BIN)/python -m studies --size $(SIZE) $(ONLY)
	$(BIN)/python -m paper_figures $(ONLY)

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n 2 -m 'not slow' $(TESTS)

test-slow: $(VENV)/.installed-test
	$(BIN)/pytest -q -n 2 -m slow $(TESTS)

# XLA's GPU compiler needs no GPU. Its plugin must have jax's own version.
CUDA_PINS = $(foreach package,jax jax-cuda13-pjrt jax-cuda13-plugin,$(package)==0.12.2)
gpu-compile:
	$(MAKE) .venv-cuda/.installed-test VENV=.venv-cuda PINS='$(CUDA_PINS)'
	JAX_PLATFORMS=cpu JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1 \
		.venv-cuda/bin/pytest -q -n 2 -m gpu_compiler tests/test_accelerators.py

# Installs nothing: $(PYTHON) must have JAX for the GPU, hopjax's dependencies and the test extra.
GPU_TESTS = tests/test_accelerators.py tests/core/test_engine.py tests/core/test_temperature.py \
	tests/core/test_networks.py tests/core/test_orders.py tests/modern/test_memory.py
gpu-check: export XLA_PYTHON_CLIENT_PREALLOCATE = false
gpu-check:
	@$(PYTHON) -c "import jax, sys; sys.exit(jax.default_backend() == 'cpu' and 'JAX finds no GPU.')"
	timeout --signal INT --kill-after 10 220 $(PYTHON) -m pytest -q -n auto --maxprocesses 12 \
		--tb short -m 'not gpu_compiler' $(GPU_TESTS); tested=$$?; \
	timeout 235 $(PYTHON) -m benchmarks --suite gpu --seconds 190 && exit $$tested

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/manual
	@echo "Open build/manual/docs/index.html"

notebooks: $(VENV)/.installed-docs
	mkdir -p build/notebooks
	cp -r docs/tutorials/. build/notebooks
	cd build/notebooks && rm index.md && $(abspath $(BIN))/jupytext --quiet --to ipynb *.md && rm *.md

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(if $(filter-out base,$*),[$*])' $(foreach pin,$(PINS),'$(pin)')
	touch $@
