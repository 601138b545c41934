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
    strategy:
      matrix: {script: [run, race]}
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0} # The upgrade test builds the first release from history.
      # .ci/run installs Debian's packages as root, and starts its own Docker daemon. That daemon
      # needs the host's cgroups and a volume. Some tests make namespaces, and some leave orphans.
      - run: >-
          docker run --rm --privileged --init --cgroupns=host --env GITHUB_ACTIONS
          --volume /var/lib/docker --volume "$PWD:/src" --workdir /src golang:1.26-bookworm
          sh -c 'git config --global --add safe.directory /src && .ci/${{ matrix.script }}'

  # These checks need released tools and public images, which .ci/run does not download.
  release-files:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true}
      - uses: goreleaser/goreleaser-action@v6
        with: {version: "~> v2", install-only: true}
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4
      - run: packaging/check packages
      - run: packaging/make-image-and-chart v0.0.1 "$RUNNER_TEMP/release"

  vulnerabilities:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true}
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.11.0 ./...
