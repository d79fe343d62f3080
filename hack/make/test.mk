# A minor version, such as 1.31. Unset means KUBEBUILDER_ASSETS, or else the newest that hack/assets.sh pins.
K8S_VERSION ?=
# More flags for go test, such as -run Checkpoint -v.
TESTFLAGS ?=

# Put before a command that needs a control plane and the binaries of "make build".
WITH_CLUSTER = assets=$$(hack/assets.sh $(K8S_VERSION)); KUBEBUILDER_ASSETS=$$assets BOOTREPORT_BIN=$(BIN)
# Go's test cache cannot see the binaries that these tests run, hence -count=1.
CLUSTER_TEST = $(WITH_CLUSTER) go test -count=1 -timeout=30m

.PHONY: assets
assets: ## Fetch etcd, kube-apiserver and kubectl, and print their folder.
	@hack/assets.sh $(K8S_VERSION)

.PHONY: test test-go
test: test-go ## Run the unit and integration tests.
test-go: build
	$(CLUSTER_TEST) ./... $(TESTFLAGS)
