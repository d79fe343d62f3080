# A minor version, such as 1.31. Unset means KUBEBUILDER_ASSETS, or else the newest that hack/assets.sh pins.
K8S_VERSION ?=
# More flags for go test, such as -run Checkpoint -v.
TESTFLAGS ?=

# Put before a command that needs a control plane and the binaries of "make build".
WITH_CLUSTER = assets=$$(hack/assets.sh $(K8S_VERSION)); KUBEBUILDER_ASSETS=$$assets BOOTREPORT_BIN=$(BIN)
# Go's test cache cannot see the binaries that these tests run, hence -count=1. They mostly wait, hence -parallel.
CLUSTER_TEST = $(WITH_CLUSTER) go test -count=1 -timeout=30m -parallel=4

.PHONY: assets
assets: ## Fetch etcd, kube-apiserver and kubectl, and print their folder.
	@hack/assets.sh $(K8S_VERSION)

# These start first, so that the others run beside them.
SLOW_PACKAGES = ./test/gate ./test/integration ./internal/cli ./internal/check/coldstart ./test/wait ./test/chaos ./internal/source/... ./test/...
# Not ./..., because -o refuses two packages of one name, such as cmd/manager and internal/operator/manager.
TESTED_PACKAGES = $$(go list -e -f '{{if or .TestGoFiles .XTestGoFiles .Error}}{{.ImportPath}}{{end}}' ./...)

# Lets Linux fire the timers of this shell's children up to 10 ms late, so that one wake-up serves many. The Go runtime's
# short sleeps in dozens of servers otherwise cause most of the context switches.
RELAX_TIMERS = [ ! -w /proc/self/timerslack_ns ] || echo 10000000 >/proc/self/timerslack_ns

.PHONY: test test-go
test: test-go ## Run the unit and integration tests.
# -o keeps the test binaries, so that the next run links only those that have changed. GOGC trades memory for CPU.
test-go: export GOGC = 400
test-go: build
	$(RELAX_TIMERS); $(CLUSTER_TEST) -p=4 -parallel=5 -ldflags='-s -w' -o $(BIN)/test/ $(SLOW_PACKAGES) $(TESTED_PACKAGES) $(TESTFLAGS)

.PHONY: test-integration
test-integration: build ## Run the operator's tests on a real control plane, of K8S_VERSION=1.31 for instance.
	$(CLUSTER_TEST) ./test/integration $(TESTFLAGS)

# The suites that make test-race runs on a control plane. ./... is all of them.
RACE_PACKAGES ?= ./test/gate

.PHONY: test-race
test-race: export CGO_ENABLED = 1
test-race: BIN = $(CURDIR)/bin/race
test-race: ## Run the unit tests and the gate's suite, with its manager, under the race detector. Needs a C compiler.
	go build -race -o $(BIN)/ ./cmd/...
	go test -race -short ./api/... ./internal/... $(TESTFLAGS)
	GORACE=halt_on_error=1; export GORACE; $(CLUSTER_TEST) -race $(RACE_PACKAGES) $(TESTFLAGS)

.PHONY: test-random
test-random: ## Run the property tests on new inputs. A failure prints its seed.
	go test -short -count=1 $$(git grep -l '"pgregory.net/rapid"' -- '*_test.go' | xargs -n1 dirname | sort -u | sed 's|^|./|') -rapid.seed=$$(date +%s)

.PHONY: test-idle
test-idle: build ## Check that the operator writes nothing to an idle cluster in five minutes.
	$(CLUSTER_TEST) ./test/integration -v -run 'TestNoNeedlessWrites/an_idle_cluster' -args -idle=5m

FAULTS ?= 200
SEED ?= 1

.PHONY: chaos
chaos: build ## Cause FAULTS faults chosen by SEED, and compare the report's counts with what happened.
	$(CLUSTER_TEST) ./test/chaos -v -args -faults=$(FAULTS) -seed=$(SEED)

.PHONY: demo
demo: build ## Play a short bootstrap and a stuck install on a real control plane. KEEP=1 leaves it up.
	@go build -o $(BIN)/ ./hack/demo
	@$(WITH_CLUSTER) exec $(BIN)/demo $(if $(KEEP),-keep)

# With the etcd of the tests, which is older than any cluster's, the apiserver cannot serve a fresh list from its cache.
.PHONY: bench-operator
bench-operator: build $(BIN)/etcd ## Measure the operator's latency, memory, CPU and writes, in about 15 minutes. BENCHFLAGS=-only=idle runs one scenario.
	@go build -o $(BIN)/ ./hack/benchoperator
	@$(WITH_CLUSTER) exec $(BIN)/benchoperator -etcd=$(BIN)/etcd $(BENCHFLAGS)
