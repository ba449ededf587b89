# A web server and its route. Each include of this file has its own name and title.
vars:
  title: {}
  domain: {}
steps:
  - name: web
    release:
      chart: examples/hello
      values: {greeting: "${var.title}"}

  - name: route
    dependsOn: [router-crds]
    manifests:
      objects:
        - apiVersion: platform.example.com/v1
          kind: Route
          metadata: {name: "${self.name}"}
          spec: {host: "${self.name}.${var.domain}", service: "${step.web.id}"}
