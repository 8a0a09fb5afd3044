PYTHON ?= python3
VENV ?= .venv
# Extra requirements for a new environment, such as JAX='jax==0.11.*'.
JAX ?= jax
BIN = $(VENV)/bin

.PHONY: demo test test-slow lint docs benchmark figures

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

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . build/manual
	@echo "Open build/manual/docs/index.html"

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(if $(filter-out base,$*),[$*])' '$(JAX)'
	touch $@
