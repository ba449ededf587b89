apiVersion: v1
data:
  record.json: '{"steps":[{"owner":"olm/olm","step":{"name":"olm","timeout":"5m0s","olm":{}}},{"owner":"operator/widgets/widget","step":{"name":"widgets","timeout":"10m0s","operator":{"package":"widget","namespace":"widgets"}},"needs":["olm/olm"]},{"owner":"tiller/legacy","step":{"name":"tiller","timeout":"5m0s","tiller":{"namespace":"legacy"}}},{"owner":"terraform/default/net","step":{"name":"network","protect":true,"timeout":"0s","terraform":{"name":"net","namespace":"default"}}},{"owner":"release/default/storefront","step":{"name":"web","timeout":"5m0s","release":{"name":"storefront","namespace":"default","disableWebhooks":true,"waitForJobs":true}},"needs":["operator/widgets/widget","terraform/default/net"]},{"owner":"manifests/kube-system/platform.extras","step":{"name":"extras","timeout":"5m0s","manifests":{"namespace":"shop"}},"needs":["tiller/legacy","release/default/storefront"]}],"namespaces":["shop"]}'
kind: ConfigMap
metadata:
  labels:
    kubectl-bootstrap/format: "1"
    kubectl-bootstrap/record: platform
  name: kubectl-bootstrap.file.platform
  namespace: kube-system
