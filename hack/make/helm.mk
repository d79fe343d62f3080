HELM_VERSION := 4.2.0

# conda-forge's build arrives in seconds. Building the same version from its Go module takes minutes.
$(BIN)/helm:
	@mkdir -p $(BIN)
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(BIN)/helm-$(HELM_VERSION) --channel conda-forge kubernetes-helm=$(HELM_VERSION)
	ln -sf helm-$(HELM_VERSION)/bin/helm $@
else
	GOBIN=$(BIN) go install helm.sh/helm/v4/cmd/helm@v$(HELM_VERSION)
endif
