apiVersion: bootstrap/v1
kind: Bootstrap
name: stored
recordNamespace: run-format-1
environments: {prod: {}, dev: {}}
steps:
  - name: setup
    installOnly: true
    run: {command: [echo, '{"key": "Canary-1"}'], destroy: [cat], outputs: true, sensitive: true}
