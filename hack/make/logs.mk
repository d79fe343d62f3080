FUZZTIME ?= 10m
# Each is PACKAGE:TARGET.
FUZZ_TARGETS ?= parse/joblog:FuzzSteps parse/kubeletlog:FuzzKubelet parse/logfmt:FuzzEntry parse/logfmt:FuzzWrappers parse/signal:FuzzTraces parse/signal:FuzzLastWords input/export:FuzzExport parse/audit:FuzzEvent input:FuzzManifests input:FuzzPasted input/kubetext:FuzzText input/logs:FuzzRead operator/checkpoint:FuzzCheckpoint history/workload:FuzzMessages history/resource:FuzzRecognise

.PHONY: fuzz
fuzz: ## Fuzz each parser for FUZZTIME.
	for target in $(FUZZ_TARGETS); do \
		go test ./internal/$${target%:*} -run '^$$' -fuzz "^$${target#*:}$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x; \
	done

# The recording to write, and more flags for its apiserver. K8S_VERSION or KUBEBUILDER_ASSETS chooses the binaries.
NAME ?= $(K8S_VERSION)
APISERVER_FLAGS ?=

.PHONY: record
record: ## Record test/recorded/logs/NAME from a real apiserver.
	@[ -n '$(NAME)' ] || { echo 'Say which, as in: make record K8S_VERSION=1.31 NAME=1.31-json APISERVER_FLAGS=--logging-format=json' >&2; exit 1; }
	$(WITH_CLUSTER) go run ./hack/record test/recorded/logs/$(NAME) $(APISERVER_FLAGS)

# More flags for hack/bench, such as -mib 20.
BENCHFLAGS ?=

.PHONY: bench
bench: build ## Time analyze beside grep and jq on long logs, and each command on many objects.
	@go run ./hack/bench $(BENCHFLAGS) $(BIN)/kubectl-bootreport
