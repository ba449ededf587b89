---
apiVersion: v1
kind: Namespace
metadata:
  annotations:
    kubectl-bootstrap/created-by: record
  labels:
    kubernetes.io/metadata.name: run-format-1
  name: run-format-1
spec:
  finalizers:
  - kubernetes
status:
  phase: Active
---
apiVersion: v1
data:
  record.json: '{"environment":"prod","steps":[{"owner":"run/run-format-1/stored.setup","step":{"name":"setup","timeout":"5m0s","run":{"name":"setup","namespace":"default"}}}]}'
kind: ConfigMap
metadata:
  labels:
    kubectl-bootstrap/format: "1"
    kubectl-bootstrap/record: stored
  name: kubectl-bootstrap.file.stored
  namespace: run-format-1
---
apiVersion: v1
data:
  state.json: eyJoYXNEZXN0cm95Ijp0cnVlLCJvdXRwdXRzIjp7ImtleSI6IkNhbmFyeS0xIn0sInNlbnNpdGl2ZSI6dHJ1ZX0=
kind: Secret
metadata:
  labels:
    kubectl-bootstrap/format: "1"
  name: kubectl-bootstrap.run.stored.setup
  namespace: run-format-1
type: Opaque
