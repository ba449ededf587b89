# yaml-language-server: $schema=../../docs/bootstrap.schema.json
apiVersion: bootstrap/v1
kind: Bootstrap
name: fleet
namespace: fleet
recordNamespace: bootstrap
vars:
  cluster: {env: CLUSTER_NAME}
steps:
  - name: settings
    release:
      chart: ./chart
      createNamespace: true
      values:
        cluster: ${var.cluster}
