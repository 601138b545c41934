name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      image: golang:1.26-bookworm # .ci/run installs Debian's packages, as root.
      options: --privileged --init # Some tests make namespaces, and some leave orphans.
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0} # The upgrade test builds the first release from history.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  vulnerabilities:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true}
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...
