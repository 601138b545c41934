name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true}
      # This drafts the release. It also writes the licence notices, which the image includes.
      - uses: goreleaser/goreleaser-action@v6
        with: {version: "~> v2", args: release --clean}
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}

      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
      - name: Build the image and the chart
        run: packaging/make-image-and-chart "$GITHUB_REF_NAME" "$RUNNER_TEMP/release"
      - name: Add them to the draft
        run: gh release upload "$GITHUB_REF_NAME" "$RUNNER_TEMP"/release/*
        env:
          GH_TOKEN: ${{ secrets.GITHUB_TOKEN }}
