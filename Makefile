PYTHON ?= python3
VENV := .venv
GOLANGCI_VERSION := v2.15.0
GOLANGCI := .tools/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
FUZZED := ./internal/ptx ./cudaparse/internal/scan ./notebook/internal/cell ./shapes
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

# NVRTC is loaded at run time without cgo, so no C compiler is needed.
export CGO_ENABLED := 0
# Python notebooks import the package from the checkout.
lab notebooks: export PYTHONPATH := $(CURDIR)/bridge

.PHONY: lab build test test-scripts test-rest theory soak conformance lint notebooks bench chromium g++ coqc
# Only the two halves of the tests may run at once.
ifneq ($(MAKECMDGOALS),test-scripts test-rest)
.NOTPARALLEL:
endif

lab: build $(VENV)/.has-lab
	bin/warpproof install --prefix $(VENV)
	$(VENV)/bin/jupyter lab notebooks/01-first-proof.ipynb --notebook-dir . --allow-root $(LAB_FLAGS)

build: $(VENV)/.has-runtime
	go build -o bin/warpproof ./cmd/warpproof

test: build $(VENV)/.has-test chromium g++ coqc
	$(MAKE) --jobs 2 test-scripts test-rest

test-scripts:
	go test -timeout 60m ./tests

test-rest:
	go test -timeout 60m -p 1 $$(go list ./... | grep -vx warpproof/tests)
	$(VENV)/bin/pytest

theory: coqc
	theory/check

# The seeded tests, many times as long, and then each fuzz target.
soak: build $(VENV)/.has-test g++ coqc
	cd verifier/internal/soundness && go test -timeout 0 -run Mutants -soak 150
	cd verifier/internal/soundness && go test -timeout 0 -skip Mutants -soak 25
	cd verifier/internal/forall && go test -timeout 0 -run 'NeverProves|NoCostFormula' -soak 10
	cd verifier/internal/bound && go test -timeout 0 -soak 10
	for package in $(FUZZED); do go test $$package -run NONE -fuzz Fuzz -fuzztime 30s || exit 1; done

conformance: build $(VENV)/.has-test
	cd verifier/internal/soundness && go test -timeout 0 -run GPU -gpu -soak 25

lint: $(GOLANGCI) $(VENV)/.has-lint $(VENV)/.has-test
	@unformatted=$$(gofmt -l */) || exit 1; \
		test -z "$$unformatted" || { echo "gofmt would change:" $$unformatted; exit 1; }
	go vet ./...
	$(GOLANGCI) run
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy

bench: build $(VENV)/.has-test
	go test -run NONE -bench . ./verifier/internal/machine ./verifier/internal/algebra
	$(VENV)/bin/python bench/targets.py

# Refreshes the outputs that are committed with the notebooks.
notebooks: build $(VENV)/.has-test
	bin/warpproof install --prefix $(VENV)
	$(VENV)/bin/jupyter execute --inplace notebooks/*.ipynb

# The tests drive the system's Chromium, compare results with its g++, and check proofs with its Coq.
chromium g++: PACKAGE = $@
coqc: PACKAGE = --no-install-recommends coq
chromium g++ coqc:
	@command -v $@ >/dev/null || { $(SUDO) apt-get update && $(SUDO) apt-get install --yes $(PACKAGE); } || \
		{ echo "The tests need a program named $@ on PATH. Install it, and run make again."; exit 1; }

# pip reads dependency groups from 25.1 on.
$(VENV)/.has-pip:
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet 'pip>=25.1'
	touch $@

# Each stamp stands for one dependency group of pyproject.toml.
$(VENV)/.has-%: pyproject.toml | $(VENV)/.has-pip
	$(VENV)/bin/pip install --quiet --group $*
	touch $@

$(GOLANGCI):
	GOBIN='$(CURDIR)/$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
