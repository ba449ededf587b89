bases: [environments.yaml]
---
helmfiles:
  - base/helmfile.yaml.gotmpl
  - path: apps/helmfile.yaml.gotmpl
  - apps/elsewhere.yaml
