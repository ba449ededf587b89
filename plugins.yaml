# The one description of the plugin. `make generate` and `make dist` derive the package manifests from it.
name: bootstrap
homepage: https://github.com/kubectl-bootstrap/kubectl-bootstrap
shortDescription: Take a cluster from empty to ready, from a script
description: |
  Installs Helm releases, Operator Lifecycle Manager and its operators, plain
  manifests, Terraform configurations and Tiller, one at a time or from one
  file. Every command does what is missing, waits until that works, says why
  if it does not, and is safe to run again.
platforms:
  - {os: darwin, arch: amd64}
  - {os: darwin, arch: arm64}
  - {os: linux, arch: amd64}
  - {os: linux, arch: arm64}
  - {os: windows, arch: amd64}
  - {os: windows, arch: arm64}
