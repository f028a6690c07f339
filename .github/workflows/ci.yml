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
    timeout-minutes: 20
    strategy:
      matrix:
        node: [20, 24]
    # Debian, where apt has the programs that the tests use. An init process reaps what the tests kill.
    # The tests of the sandbox and of daemons make namespaces, which Docker forbids by default.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --init --privileged
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
