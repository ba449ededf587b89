# Runs `apply` inside a cluster, every 30 minutes. See docs/in-cluster.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: bootstrap
resources: [runner.yaml]
images:
  - name: kubectl-bootstrap
    newName: ghcr.io/kubectl-bootstrap/terraformer
    newTag: VERSION # The version of the plugin that is to run.
configMapGenerator:
  - name: files
    files: [bootstrap.yaml, chart/Chart.yaml, chart/templates/settings.yaml]
  # An overlay for each cluster replaces these.
  - name: cluster
    literals: [CLUSTER_NAME=example]
