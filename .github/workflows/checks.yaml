name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - run: make lint

  platforms:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - run: make dist

  test:
    name: test on Kubernetes ${{ matrix.kubernetes }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        kubernetes: [1.25.3, 1.34.3]
    env:
      KUBERNETES_VERSION: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - name: Fetch the OLM releases that the tests install
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          for version in v0.26.0 v0.27.0 v0.28.0; do
            gh release download "$version" --repo operator-framework/operator-lifecycle-manager \
              --pattern crds.yaml --pattern olm.yaml --dir "$RUNNER_TEMP/olm/$version"
          done
      - run: OLM_RELEASES="$RUNNER_TEMP/olm" make test RACE=true
