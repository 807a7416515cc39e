name: Test
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  # .ci/run installs the outside tools, and fails a test that would skip for want of one or of a sandbox.
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # .ci/apidiff compares with the commit of the last release
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
      - name: Allow the user namespaces that named sandboxes need
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install micromamba, with which .ci/run gets what Ubuntu lacks
        run: |
          "$CONDA/bin/conda" create --quiet --yes --prefix "$RUNNER_TEMP/micromamba" --override-channels --channel conda-forge micromamba
          sudo install "$RUNNER_TEMP/micromamba/bin/micromamba" /usr/local/bin
      - run: .ci/run

  # These systems have no sandbox, so the tests that need one skip or are not compiled.
  other:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      # .gitattributes keeps the line ends as LF on Windows too, which the goldens need.
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          check-latest: true
      - run: go test -timeout 60m ./...
        env:
          # Windows reads this. Its default is on another drive than the checkout, and is spelled with a short name.
          TMP: ${{ runner.temp }}
