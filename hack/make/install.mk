IMG ?= bootreport:latest
ARCHS ?= amd64 arm64
DIST := $(CURDIR)/dist
PACK = $(BIN)/image -entrypoint /manager -version '$(VERSION)' -name '$(IMG)'

.PHONY: image
image: $(ARCHS:%=image-%) ## Write the image IMG to dist/bootreport-ARCH.tar for each of ARCHS.

.PHONY: image-push
image-push: $(BIN)/image $(ARCHS:%=rootfs-%) ## Push the image to the registry that IMG names.
	$(PACK) -push $(ARCHS:%=$(DIST)/rootfs/%)

image-%: $(BIN)/image rootfs-%
	$(PACK) -tar $(DIST)/bootreport-$*.tar $(DIST)/rootfs/$*

rootfs-%:
	rm -rf $(DIST)/rootfs/$*
	CGO_ENABLED=0 GOOS=linux GOARCH=$* go build -ldflags '$(LDFLAGS)' -o $(DIST)/rootfs/$*/ ./cmd/manager ./cmd/kubectl-bootreport

$(BIN)/image: $(wildcard hack/image/*)
	go -C hack/image build -o $@ .

.PHONY: generate-manifests
generate: generate-manifests
generate-manifests: generate-api
	go run ./hack/manifests

.PHONY: test-image
test: test-image
test-image:
	go -C hack/image test ./...

# For test/manifests.
test-go: $(BIN)/helm
