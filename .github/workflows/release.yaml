name: Release

on:
  push:
    tags:
      - v[0-9]+.[0-9]+.[0-9]+
      - v[0-9]+.[0-9]+.[0-9]+-*

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yaml

  # ci.yaml cannot start the image on GitHub.
  kubernetes:
    uses: ./.github/workflows/kubernetes.yaml

  publish:
    needs: [check, kubernetes]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ghcr.io
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v6
        with:
          # The release notes list the commits since the last tag.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          # What is published must not depend on files that another run left.
          cache: false

      # A registry takes only lower-case names.
      - name: Name the image and the chart
        run: |
          echo "IMG=$REGISTRY/${GITHUB_REPOSITORY,,}:$VERSION" >>"$GITHUB_ENV"
          echo "CHART_REPO=oci://$REGISTRY/${GITHUB_REPOSITORY_OWNER,,}/charts" >>"$GITHUB_ENV"
      # Helm refuses a version that is not SemVer, so this comes before anything is pushed.
      - run: make release-chart
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          bin/helm registry login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      # Before the release, so that its install.yaml never names a missing image.
      - run: make image-push chart-push

      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}
          # One commit may have two tags: a candidate's and the final one.
          GORELEASER_CURRENT_TAG: ${{ github.ref_name }}
      - name: Attach the krew manifest
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release upload "$VERSION" dist/cli/krew/bootreport.yaml --clobber
