# yaml-language-server: $schema=../docs/bootstrap.schema.json
# What `make demo` runs. It needs nothing from the network.
apiVersion: bootstrap/v1
kind: Bootstrap
name: demo
namespace: demo
helmVersion: 4
vars:
  environment: {default: staging}
steps:
  - name: tiller
    tiller: {netHost: false, listenLocalhost: true}
  - name: hello
    release:
      chart: ./charts/hello
      createNamespace: true
      values:
        greeting: Hello, ${var.environment}
    waitFor:
      - {object: service/hello, for: "jsonpath={.spec.clusterIP}", output: ip}
  - name: directory
    manifests:
      objects:
        - apiVersion: v1
          kind: ConfigMap
          metadata: {name: directory}
          data: {hello: "http://${step.hello.ip}"}
