SHELL := bash
.SHELLFLAGS := -euo pipefail -c

# One set of flags for every build, so that dependencies compile once.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

# The tag, or a version below every release for a checkout that has none.
export VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo "v0.0.0-g$$(git rev-parse --short HEAD)")
# The Terraform runner's image. A build of a tag, or one given IMAGE, has it as the default of --image.
IMAGE ?= ghcr.io/kubectl-bootstrap/terraformer:$(VERSION)
DEFAULT_IMAGE = $(if $(and $(filter file,$(origin IMAGE)),$(findstring -g,$(VERSION))$(findstring -dirty,$(VERSION))),,$(IMAGE))
export GO_LDFLAGS = -s -w -X main.version=$(VERSION) \
	-X github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform.releaseImage=$(DEFAULT_IMAGE)

DIST ?= dist
export KREW_ROOT := $(or $(KREW_ROOT),$(HOME)/.krew)
HOST = $(shell go env GOHOSTOS)_$(shell go env GOHOSTARCH)
PLUGIN := bin/kubectl-bootstrap
SCRIPTS = $(shell grep -rlE '^\#(!.*sh| shellcheck shell)' hack .ci plugin.complete)
E2E = E2E_PLUGIN=$(CURDIR)/$(PLUGIN) $(TEST) ./test/e2e -count=1 -parallel=6
KREW = KREW_NO_UPGRADE_CHECK=1 "$$(hack/tool krew)"
# `make lint` runs go vet, which would otherwise go over the dependencies once more for each way of building them.
TEST = go test -vet=off
FAST = $(TEST) ./test/fast -count=1 -parallel=8 -timeout=20m
# The race detector needs cgo, so with RACE=true the dependencies compile a second time. It makes a program several
# times slower, so it watches the packages that start goroutines, and fast tests whose steps run side by side.
RACING = $(filter true,$(RACE))
WITH_RACE = CGO_ENABLED=1 GOFLAGS='$(GOFLAGS) -race'
RACE_PACKAGES = $(addprefix ./pkg/internal/,engine fetch/... helm/charts kube kube/retry terraform/lock terraform/runner \
	util/graph workflow)
RACE_TESTS = ^Test(NothingIsLost|WhatWasReviewed|AnObjectMovesBetween|PruningWaits|ADeletionThatWaits|Selecting)
PACKAGING = go -C hack run ./packaging ../plugins.yaml
GENERATED = go test ./pkg/cmd ./pkg/spec -count=1 -run='^TestGenerated'

.PHONY: help build install dist image demo picture test test-unit test-fast test-e2e soak bench lint generate clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' Makefile

build: ## Build bin/kubectl-bootstrap
	@echo 'building $(PLUGIN) $(VERSION)' >&2
	@go build -ldflags '$(GO_LDFLAGS)' -o $(PLUGIN) ./cmd/kubectl-bootstrap

install: ## Build the plugin and install it with krew, under ~/.krew or KREW_ROOT
	hack/dist '$(DIST)' $(HOST)
	@# krew passes over a plugin that it has a receipt for, and cannot uninstall one without an index.
	rm -rf '$(KREW_ROOT)'/{receipts/bootstrap.yaml,store/bootstrap,bin/kubectl-bootstrap}
	$(KREW) install --manifest '$(DIST)/bootstrap.yaml' --archive '$(DIST)'/kubectl-bootstrap_*_$(HOST).tar.gz

dist: ## Build the release in dist/; PLATFORMS=linux_amd64 narrows it
	hack/dist '$(DIST)' $(PLATFORMS)

image: build ## Build the Terraform runner's image; PUSH=true pushes it as IMAGE
	hack/runner-image $(PLUGIN) '$(IMAGE)' -base '$(BASE_IMAGE)' $(if $(filter true,$(PUSH)),,-output $(CURDIR)/bin/terraformer.tar)

demo: build ## Run the plugin on examples/ in a throwaway cluster
	@hack/demo

picture: build ## Draw docs/run.svg from a real run; needs tmux
	@hack/picture

test: test-unit test-fast test-e2e ## Run all three tiers of tests; RACE=true adds the race detector

test-unit: ## Run the tests that need no cluster
	$(TEST) $$(go list ./... | grep -vE '/test/(e2e|fast)$$')
	cd hack && $(TEST) ./...
ifneq ($(RACING),)
	$(WITH_RACE) $(TEST) $(RACE_PACKAGES)
endif

test-fast: build ## Run the plugin against an API server alone; needs no root and no Docker
	E2E_PLUGIN=$(CURDIR)/$(PLUGIN) $(FAST) $(if $(RACING),-skip='$(RACE_TESTS)')
ifneq ($(RACING),)
	$(WITH_RACE) go build -o bin/race/kubectl-bootstrap ./cmd/kubectl-bootstrap
	E2E_PLUGIN=$(CURDIR)/bin/race/kubectl-bootstrap $(FAST) -run='$(RACE_TESTS)'
endif

test-e2e: build ## Run the built plugin against a throwaway cluster
	$(E2E) -timeout=25m

soak: build ## Run the whole fault suite; FAULT_SEED picks other faults
	FAULT_SUITE=full E2E_PLUGIN=$(CURDIR)/$(PLUGIN) go test ./test/fast -count=1 -parallel=8 -timeout=1h -v \
		-run='^Test(NothingIsLost|WhatWasReviewed|AnAtomicApply)'
	FAULT_SUITE=full $(E2E) -timeout=3h -run='^TestFaults' -v

bench: build ## Time the plugin beside Helm, helmfile and OpenTofu; BENCH=-help lists the options
	go run ./test/bench -plugin=$(PLUGIN) $(BENCH)

lint: ## Run the linters, and check that generated files are current
	go vet ./...
	go -C hack vet ./...
	"$$(hack/tool golangci-lint)" run
	cd hack && "$$(./tool golangci-lint)" run
	"$$(hack/tool shellcheck)" $(SCRIPTS)
	PATH="$$(dirname "$$(hack/tool shellcheck)"):$$PATH" "$$(hack/tool actionlint)"
	$(PACKAGING) krew-template | diff .krew.yaml - && $(PACKAGING) helm-manifest | diff plugin.yaml - || \
		{ echo 'run `make generate`' >&2; exit 1; }
	$(GENERATED)

generate: ## Rewrite the generated files
	$(PACKAGING) krew-template >.krew.yaml
	$(PACKAGING) helm-manifest >plugin.yaml
	GENERATE=true $(GENERATED)

clean: ## Remove what was built
	rm -rf bin dist
