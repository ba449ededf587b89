defaults:
  labels: {team: tenants}
steps:
  - name: tenant # becomes tenant-red and tenant-blue
    forEach: var.tenants
    release:
      chart: examples/hello
      values: {greeting: "${each.value.greeting}, ${each.key}"}

  - name: smoke-test
    dependsOn: [tenant]
    run:
      command: [kubectl, create, configmap, smoke-test, "--from-literal=domain=${var.domain}"]
      unless: [kubectl, get, configmap, smoke-test]
      destroy: [kubectl, delete, configmap, smoke-test, --ignore-not-found]
