SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

export CGO_ENABLED ?= 0

BIN := $(CURDIR)/bin
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/bootreport/bootreport/internal/version.stamped=$(VERSION)
MODULES = $(filter-out hack/tools/%,$(shell git ls-files '*go.mod'))

.PHONY: help
help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

.PHONY: build
build: ## Build bin/manager and bin/kubectl-bootreport.
	go build -ldflags '$(LDFLAGS)' -o $(BIN)/ ./cmd/...

.PHONY: generate generate-api
generate: generate-api ## Write the generated files again.
generate-api:
	go tool controller-gen object crd paths=./api/... output:crd:dir=config/crd/bases

.PHONY: verify
verify: ## Fail if a generated file or go.mod is out of date.
	@before=$$(git status --porcelain; git diff); $(MAKE) --no-print-directory generate; \
	[ "$$before" = "$$(git status --porcelain; git diff)" ] || { git status --short; echo 'Generated files were out of date: commit what "make generate" wrote.' >&2; exit 1; }
	for module in $(dir $(MODULES)); do go -C $$module mod tidy -diff; done

.PHONY: vet
vet: ## Run go vet on every module.
	for module in $(dir $(MODULES)); do go -C $$module vet -tags e2e ./...; done

.PHONY: lint
lint: $(BIN)/golangci-lint ## Run golangci-lint on every module.
	for module in $(dir $(MODULES)); do (cd $$module && $(BIN)/golangci-lint run ./...); done

$(BIN)/golangci-lint: hack/tools/golangci-lint/go.mod
	go -C $(<D) build -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

include $(wildcard hack/make/*.mk)
