name: Tools
description: Install Go and micromamba, with which hack/tool installs all else.
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache-dependency-path: "**/go.sum"
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
