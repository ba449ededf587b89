# stored.yaml is what the first release left after applying this file, with size 1 and then with the default.
apiVersion: bootstrap/v1
kind: Bootstrap
name: stored
namespace: format-1
recordNamespace: format-1
vars:
  password: {default: canary-stored, sensitive: true}
  size: {default: 2}
steps:
  - name: tiller
    tiller: {namespace: format-1, replicas: 0, netHost: false}
  - name: small
    terraform: {dir: infra, local: true, vars: {size: "${var.size}"}}
  - name: large
    terraform: {dir: infra, local: true, stateStorage: configmap, vars: {size: 1100000}}
  - name: app
    release: {chart: ./chart, values: {id: "${step.small.id}", password: "${var.password}"}}
  - name: extras
    dependsOn: [app]
    manifests:
      objects:
        - {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {url: "db://${var.password}"}}
        - {apiVersion: v1, kind: Secret, metadata: {name: extra}, stringData: {key: value}}
