# yaml-language-server: $schema=../../docs/bootstrap.schema.json
# A platform for staging and production:
#
#   DNS_TOKEN=... kubectl bootstrap apply -f examples/platform --var-file examples/platform/staging.yaml
apiVersion: bootstrap/v1
kind: Bootstrap
name: platform
vars:
  environment: {description: the kubeconfig context to set up}
  domain: {description: the zone that the cluster serves}
  ingressReplicas: {default: 2}
  operators: {default: true}
  dnsToken: {env: DNS_TOKEN, sensitive: true}
requireCluster:
  context: ${var.environment}
steps:
  - name: olm
    enabled: ${var.operators}
    olm: {version: v0.28.0}

  - name: etcd # runs after olm without being told
    enabled: ${var.operators}
    operator: {package: etcd, version: 0.9.4, namespace: data, createNamespace: true}

  - name: identity
    protect: true # destroy leaves it
    terraform:
      dir: identity
      local: true
      namespace: infrastructure
      createNamespace: true
      vars: {environment: "${var.environment}"}

  - name: cert-manager
    release:
      repository: https://charts.jetstack.io
      chart: cert-manager
      version: v1.18.2
      namespace: cert-manager
      createNamespace: true
      namespaceLabels: {pod-security.kubernetes.io/enforce: restricted}
      values: {crds: {enabled: true}}

  - name: issuers
    dependsOn: [cert-manager]
    manifests:
      namespace: cert-manager
      paths: [issuers]
      objects:
        - apiVersion: v1
          kind: Secret
          metadata: {name: dns}
          stringData: {token: "${var.dnsToken}"}

  - name: ingress
    timeout: 10m
    release:
      repository: https://traefik.github.io/charts
      chart: traefik
      version: ^37
      namespace: ingress
      createNamespace: true
      atomic: true
      values:
        fullnameOverride: ingress
        deployment: {replicas: "${var.ingressReplicas}"}
    waitFor:
      - {object: service/ingress, for: "jsonpath={.status.loadBalancer.ingress[0].ip}", output: ip}

  - name: hello
    dependsOn: [issuers]
    release:
      chart: ../charts/hello
      namespace: hello
      createNamespace: true
      values:
        greeting: ${step.identity.cluster_name} serves ${var.domain} at ${step.ingress.ip}
