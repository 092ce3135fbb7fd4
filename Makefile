# Caches and state live in UHP_CACHE (default ~/.cache/uhp-operator), outside the checkout.
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.DEFAULT_GOAL := help
.PHONY: help demo test lint test-unit test-cluster test-real test-bases test-packages fuzz bench chaos generate images dev-up dev-down dev-env

# A real provider costs money, so only the command line can ask for one.
ifneq ($(origin PROVIDER),command line)
PROVIDER :=
endif

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-13s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: ## Start a cluster, install the operator and stream one task [PROVIDER=local|anthropic|openai]
	@hack/demo $(PROVIDER)

test: ## Run every check, installing the tools they need
	@hack/test $(PYTEST_ARGS)

lint: ## Check formatting, lints, types and generated files
	@hack/lint

test-unit: ## Run the tests that need no cluster
	@hack/test-rust
	@hack/pytest tests/tools

test-cluster: ## Run the cluster tests on the dev stack [PYTEST_ARGS=...]
	@hack/test-cluster $(PYTEST_ARGS)

test-real: ## Run the tests on third-party servers and the slow ones, which CI leaves out [PYTEST_ARGS=...]
	@hack/test-real $(PYTEST_ARGS)

test-bases: ## Run the contract suite on every base, and rewrite the support table
	@hack/test-bases

test-packages: ## Install HEAD from its chart, Kustomize, git and its crate, and run a task on each
	@hack/test-packages

fuzz: ## Fuzz the parsers of what clients and Pods send [SECONDS_TO_FUZZ=180]
	@hack/fuzz

bench: ## Measure release builds on the dev stack [ONLY=checkpoints,...] [COMPARE=1]
	@hack/bench

chaos: ## Run tasks under faults, on both kinds of storage [CHAOS_ARGS=--help]
	@hack/run-chaos $(CHAOS_ARGS)

generate: ## Regenerate crds/, the chart's copy of it, config/ and the field reference
	@hack/generate

images: ## Build release images: REGISTRY=... [TAG=...] [BASES=...] [PLATFORM=...] [PUSH=1]
	@hack/build-images

dev-up: ## Start the dev stack, or redeploy what changed [BASES=all] [PROFILE=release]
	@hack/dev-up

dev-down: ## Delete the dev cluster
	@hack/cluster down

dev-env: ## Print the dev stack's exports, for: eval "$(make -s dev-env)"
	@hack/dev-env
