# Generated from plugins.yaml by `make generate`.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: bootstrap
spec:
  description: |
    Installs Helm releases, Operator Lifecycle Manager and its operators, plain
    manifests, Terraform configurations and Tiller, one at a time or from one
    file. Every command does what is missing, waits until that works, says why
    if it does not, and is safe to run again.
  homepage: https://github.com/kubectl-bootstrap/kubectl-bootstrap
  platforms:
  - bin: kubectl-bootstrap
    files:
    - from: kubectl-bootstrap
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: darwin
    {{ addURIAndSha "https://github.com/kubectl-bootstrap/kubectl-bootstrap/releases/download/{{ .TagName }}/kubectl-bootstrap_{{ .TagName }}_darwin_amd64.tar.gz" .TagName }}
  - bin: kubectl-bootstrap
    files:
    - from: kubectl-bootstrap
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: darwin
    {{ addURIAndSha "https://github.com/kubectl-bootstrap/kubectl-bootstrap/releases/download/{{ .TagName }}/kubectl-bootstrap_{{ .TagName }}_darwin_arm64.tar.gz" .TagName }}
  - bin: kubectl-bootstrap
    files:
    - from: kubectl-bootstrap
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: linux
    {{ addURIAndSha "https://github.com/kubectl-bootstrap/kubectl-bootstrap/releases/download/{{ .TagName }}/kubectl-bootstrap_{{ .TagName }}_linux_amd64.tar.gz" .TagName }}
  - bin: kubectl-bootstrap
    files:
    - from: kubectl-bootstrap
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: linux
    {{ addURIAndSha "https://github.com/kubectl-bootstrap/kubectl-bootstrap/releases/download/{{ .TagName }}/kubectl-bootstrap_{{ .TagName }}_linux_arm64.tar.gz" .TagName }}
  - bin: kubectl-bootstrap.exe
    files:
    - from: kubectl-bootstrap.exe
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: amd64
        os: windows
    {{ addURIAndSha "https://github.com/kubectl-bootstrap/kubectl-bootstrap/releases/download/{{ .TagName }}/kubectl-bootstrap_{{ .TagName }}_windows_amd64.zip" .TagName }}
  - bin: kubectl-bootstrap.exe
    files:
    - from: kubectl-bootstrap.exe
      to: .
    - from: LICENSE
      to: .
    selector:
      matchLabels:
        arch: arm64
        os: windows
    {{ addURIAndSha "https://github.com/kubectl-bootstrap/kubectl-bootstrap/releases/download/{{ .TagName }}/kubectl-bootstrap_{{ .TagName }}_windows_arm64.zip" .TagName }}
  shortDescription: Take a cluster from empty to ready, from a script
  version: {{ .TagName }}
