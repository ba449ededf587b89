# yaml-language-server: $schema=../../docs/bootstrap.schema.json
# A platform with two environments. It needs tofu or terraform, and nothing from the network but the busybox image:
#
#   kubectl bootstrap apply -f examples/platform -e staging
apiVersion: bootstrap/v1
kind: Bootstrap
name: platform
namespace: platform
helmVersion: 4

environments:
  staging:
    context: staging
    vars: {domain: staging.example.com}
  production:
    context: production
    varFiles: [environments/production.yaml]

vars:
  domain: {description: the zone that the cluster serves}
  tenants:
    default:
      red: {greeting: Hello}
      blue: {greeting: Hi}
  cluster: {expr: upper(step.identity.cluster_name)}

repositories:
  examples: ../charts # or a URL, with its credentials

defaults:
  timeout: 10m
  release:
    atomic: true
    createNamespace: true
    valuesFrom:
      - {file: "values/${self.name}.yaml", optional: true, substitute: true}
      - {file: "values/${environment.name}/${self.name}.yaml", optional: true}
      - {file: "secrets/${environment.name}/${self.name}.yaml", optional: true} # encrypted with SOPS

include:
  - teams/*.yaml
  - {path: modules/site.yaml, name: docs, vars: {title: Documentation}}

steps:
  - name: identity
    terraform:
      dir: identity
      local: true
      createNamespace: true
      vars: {environment: "${environment.name}"}

  # Routes can be made before the router runs.
  - name: router-crds
    labels: {team: network}
    release: {name: router, chart: ./charts/router, crdsOnly: true}

  - name: router
    labels: {team: network}
    dependsOn: [router-crds]
    release:
      chart: ./charts/router
      patches:
        - target: {kind: ConfigMap, name: router}
          patch: {metadata: {labels: {reload: "true"}}}

  - name: preview
    when: environment.name == "staging"
    release: {chart: examples/hello}

  - name: old-dashboard
    absent: true
    release: {}
