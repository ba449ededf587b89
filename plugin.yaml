# Generated from plugins.yaml by `make generate`.
command: $HELM_PLUGIN_DIR/kubectl-bootstrap __helm
description: |
  Installs Helm releases, Operator Lifecycle Manager and its operators, plain
  manifests, Terraform configurations and Tiller, one at a time or from one
  file. Every command does what is missing, waits until that works, says why
  if it does not, and is safe to run again.
hooks:
  install: sh "$HELM_PLUGIN_DIR/hack/helm-hook"
  update: sh "$HELM_PLUGIN_DIR/hack/helm-hook"
name: bootstrap
usage: Take a cluster from empty to ready, from a script
version: 0.0.0+source
