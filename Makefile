PYTHON ?= python3
BIN := .venv/bin
RELEASED := 5b32bdf

# `make tables h=0.5,1.0` hands h=0.5,1.0 to kkexp.
typed = $(filter-out PYTHON,$(foreach _,$(.VARIABLES),$(if $(filter command,$(origin $_)),$_)))
OVERRIDES = $(foreach _,$(sort $(typed)),'$_=$(subst ','\'',$(value $_))')

.PHONY: tables check report test test-fast lint bench accuracy weights

tables: .venv/.base
	@$(BIN)/kkexp $(or $(OVERRIDES),tables)

check report: .venv/.base
	@$(BIN)/kkexp $@ $(OVERRIDES)

test: .venv/.test
	$(BIN)/pytest -q -n auto --dist worksteal

test-fast: .venv/.test
	$(BIN)/pytest -q -n auto --dist worksteal -m 'not slow'

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.base .venv-peers/.base .venv-released/.base
	$(BIN)/python -m benchmarks.speed --peers .venv-peers/bin/python --released .venv-released \
		$(if $(suite),--suite "$(suite)") $(if $(mssc),--mssc "$(mssc)") \
		$(if $(only),--only $(only))

accuracy: .venv/.bench
	$(BIN)/python -m benchmarks.accuracy $(if $(suite),"$(suite)")

weights: .venv/.base
	$(BIN)/python -m rule_fitting

.venv/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv >&2
	$(BIN)/pip install -q -c constraints.txt -e . >&2
	@touch $@

.venv/.test .venv/.lint .venv/.bench: .venv/.%: .venv/.base
	$(BIN)/pip install -q -c constraints.txt -e '.[$*]' >&2
	@touch $@

.venv-peers/.base: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers >&2
	.venv-peers/bin/pip install -q -r $< >&2
	@touch $@

# The last release's tree, which the benchmark runs beside this one.
.venv-released/.base: Makefile
	rm -rf .venv-released
	mkdir .venv-released
	git archive -o .venv-released/tree.tar $(RELEASED) kkexp conf experiments
	tar -x -f .venv-released/tree.tar -C .venv-released
	@touch $@
