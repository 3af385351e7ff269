PYTHON ?= python3
BIN := .venv/bin

# `make tables h=0.5,1.0` hands h=0.5,1.0 to kkexp.
typed = $(filter-out PYTHON,$(foreach _,$(.VARIABLES),$(if $(filter command,$(origin $_)),$_)))
OVERRIDES = $(foreach _,$(sort $(typed)),'$_=$(subst ','\'',$(value $_))')

.PHONY: tables check report test lint bench accuracy

tables: .venv/.base
	@$(BIN)/kkexp $(or $(OVERRIDES),tables)

check report: .venv/.base
	@$(BIN)/kkexp $@ $(OVERRIDES)

test: .venv/.test
	$(BIN)/pytest -q

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.base .venv-peers/.base
	$(BIN)/python -m benchmarks.speed --peers .venv-peers/bin/python \
		$(if $(suite),--suite "$(suite)") $(if $(only),--only $(only))

accuracy: .venv/.bench
	$(BIN)/python -m benchmarks.accuracy "$(suite)"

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
