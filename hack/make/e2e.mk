# A throwaway cluster to test on, and commands that load an image's tar file into it and restart its kubelet. Unset means a private node.
E2E_KUBECONFIG ?=
E2E_LOAD_IMAGE ?=
E2E_RESTART_KUBELET ?=
E2E_ARCH ?= $(shell go env GOHOSTARCH)

NODE_DIR := $(BIN)/node
E2E_TEST = PATH="$(BIN):$$PATH" E2E_VERSION='$(VERSION)' E2E_IMAGE_FILES=$(DIST)/e2e/bootreport.tar:$(DIST)/e2e/fixture.tar \
	go test -tags e2e -count=1 -timeout=45m -v

.PHONY: e2e
ifeq ($(E2E_KUBECONFIG),)
e2e: e2e-check $(NODE_DIR)/version e2e-images $(BIN)/helm ## Test the image and manifests on a real kubelet; see docs/development.md.
	NODE_DIR=$(NODE_DIR) $(E2E_TEST) -exec '$(BIN)/e2e-node run' ./test/e2e
else
e2e: e2e-images $(BIN)/helm
	E2E_KUBECONFIG='$(abspath $(E2E_KUBECONFIG))' E2E_LOAD_IMAGE='$(E2E_LOAD_IMAGE)' E2E_RESTART_KUBELET='$(E2E_RESTART_KUBELET)' \
		$(E2E_TEST) ./test/e2e
endif

.PHONY: e2e-check
e2e-check: ## Say whether this machine can run e2e on a private node, and if not, why.
	@[ "$$(go env GOHOSTOS)" = linux ] || { echo 'The private node needs Linux. Set E2E_KUBECONFIG: see docs/development.md.' >&2; exit 1; }
	@go build -o $(BIN)/e2e-node ./hack/e2e/node
	@$(BIN)/e2e-node check

# Under the name that the shipped manifests use, whatever IMG is.
.PHONY: e2e-images
e2e-images: build $(BIN)/image rootfs-$(E2E_ARCH)
	CGO_ENABLED=0 GOOS=linux GOARCH=$(E2E_ARCH) go build -o $(DIST)/e2e/fixture/ ./test/e2e/fixture
	$(BIN)/image -name bootreport-e2e-fixture:latest -entrypoint /fixture -tar $(DIST)/e2e/fixture.tar $(DIST)/e2e/fixture
	$(PACK) -name bootreport:latest -tar $(DIST)/e2e/bootreport.tar $(DIST)/rootfs/$(E2E_ARCH)

# conda-forge's etcd is older than kubeadm's manifest allows.
$(BIN)/etcd: hack/tools/etcd/go.mod
	CGO_ENABLED=0 go -C $(<D) build -o $@ go.etcd.io/etcd/server/v3

$(NODE_DIR)/version: hack/e2e/fetch.sh hack/e2e/pause/main.go $(BIN)/etcd | $(BIN)/image
	hack/e2e/fetch.sh $(NODE_DIR) $(BIN)/image $(BIN)/etcd
