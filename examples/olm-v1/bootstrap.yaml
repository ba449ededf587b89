# yaml-language-server: $schema=../../docs/bootstrap.schema.json
# cert-manager, OLM v1, the OperatorHub.io catalog and one extension. The nodes must be able to reach quay.io.
apiVersion: bootstrap/v1
kind: Bootstrap
name: olm-v1
vars:
  certManager: {default: v1.18.2}
  olm: {default: v1.11.0}
steps:
  # OLM v1 gets the certificates of its controllers from cert-manager.
  - name: cert-manager
    manifests:
      paths: ["https://github.com/cert-manager/cert-manager/releases/download/${var.certManager}/cert-manager.yaml"]
    # The webhook refuses Certificates until its authority has been injected.
    waitFor:
      - object: validatingwebhookconfiguration/cert-manager-webhook
        for: "jsonpath={.webhooks[0].clientConfig.caBundle}"
      - object: mutatingwebhookconfiguration/cert-manager-webhook
        for: "jsonpath={.webhooks[0].clientConfig.caBundle}"

  - name: olm
    dependsOn: [cert-manager]
    manifests:
      paths:
        - https://github.com/operator-framework/operator-controller/releases/download/${var.olm}/operator-controller.yaml

  - name: catalog
    dependsOn: [olm]
    timeout: 10m
    manifests:
      objects:
        - apiVersion: olm.operatorframework.io/v1
          kind: ClusterCatalog
          metadata: {name: operatorhubio}
          spec:
            source:
              type: Image
              image: {ref: "quay.io/operatorhubio/catalog:latest", pollIntervalMinutes: 60}

  - name: argocd
    dependsOn: [catalog]
    # OLM v1 deletes an extension's CRDs with it, and so every resource of those kinds.
    protect: true
    manifests:
      objects:
        - {apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
        - apiVersion: olm.operatorframework.io/v1
          kind: ClusterExtension
          metadata: {name: argocd}
          spec:
            namespace: argocd
            source:
              sourceType: Catalog
              catalog: {packageName: argocd-operator, version: 0.6.0}
