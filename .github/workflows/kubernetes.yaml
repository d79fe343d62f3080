name: Newest Kubernetes

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: ${{ matrix.suite }} on ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        suite: [integration, e2e]
        kubernetes: ["1.35", "1.36", "1.37"]
        # A node image is built for one release of kind, so change these together with KIND_VERSION.
        include:
          - kubernetes: "1.35"
            node: kindest/node:v1.35.8@sha256:07b2536e30b803ed61d1677a79df6115f798ce64c80f9e22f6ed45afd09323c0
          - kubernetes: "1.36"
            node: kindest/node:v1.36.4@sha256:099e049362a1526b2db71494e1947aae99bd16290d7c895f2b7ea312e3cbfaed
          - kubernetes: "1.37"
            node: kindest/node:v1.37.0@sha256:a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5
    env:
      KIND_VERSION: v0.33.0
      K8S_VERSION: ${{ matrix.kubernetes }}
      NODE_IMAGE: ${{ matrix.node }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      # e2e needs only kubectl, but the runner's own may be too far from the cluster's version.
      - name: Fetch etcd, kube-apiserver and kubectl
        run: |
          assets=$(go run sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3 use "$K8S_VERSION.x" --print path)
          echo "KUBEBUILDER_ASSETS=$assets" >>"$GITHUB_ENV"
          echo "$assets" >>"$GITHUB_PATH"

      - name: Run the integration suite
        if: matrix.suite == 'integration'
        run: make test-integration

      - name: Run e2e on kind
        if: matrix.suite == 'e2e'
        run: |
          go install "sigs.k8s.io/kind@$KIND_VERSION"
          kind create cluster --name e2e --image "$NODE_IMAGE" --kubeconfig "$RUNNER_TEMP/kubeconfig" --wait 5m
          make e2e E2E_KUBECONFIG="$RUNNER_TEMP/kubeconfig" E2E_LOAD_IMAGE='kind load image-archive --name e2e' \
            E2E_RESTART_KUBELET='docker exec e2e-control-plane systemctl restart kubelet'
      - name: Export kind's logs
        if: failure() && matrix.suite == 'e2e'
        run: kind export logs --name e2e "$RUNNER_TEMP/kind-logs"
      - uses: actions/upload-artifact@v7
        if: failure() && matrix.suite == 'e2e'
        with:
          name: kind-logs-${{ matrix.kubernetes }}
          path: ${{ runner.temp }}/kind-logs
