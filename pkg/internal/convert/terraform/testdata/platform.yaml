apiVersion: bootstrap/v1
kind: Bootstrap
name: platform
vars:
  db_password:
    env: TF_VAR_db_password
    sensitive: true
requireCluster:
  context: staging
steps:
  - name: olm
    olm:
      version: v0.28.0
  - name: tiller
    tiller:
      netHost: false
      nodeSelector:
        role: staging
      replicas: 2
  - name: shop-namespace
    manifests:
      objects:
        - apiVersion: v1
          kind: Namespace
          metadata:
            name: shop
            labels:
              environment: staging
  - name: db
    dependsOn: [shop-namespace, tiller]
    protect: true
    timeout: 600
    release:
      repository: https://charts.example
      chart: postgres
      version: "1.10"
      namespace: shop
      atomic: true
      disableOpenAPIValidation: true
      maxHistory: 5
      postrender:
        args:
          - --all
        binaryPath: ./patch
      renderSubchartNotes: false
      valuesFiles:
        - db.yaml
      values:
        auth:
          url: postgres://shop:${var.db_password}@db
          user: "yes"
        limit: 1000000
        script: echo $${HOME}
      set:
        - name: annotations.example\.com/zones
          value: a,b
        - name: second
          value: "2"
      setList:
        - name: ports
          value:
            - "80"
            - "443"
      setSensitive:
        - name: auth.admin
          value: ${var.db_password}
          type: string
  - name: cart
    dependsOn: [db, olm]
    release:
      chart: modules/app/chart
      namespace: shop
      set:
        - name: replicas
          value: "1"
        - name: vpc
          value: vpc-1
  - name: web
    dependsOn: [db, olm]
    release:
      chart: modules/app/chart
      namespace: shop
      set:
        - name: replicas
          value: "3"
        - name: vpc
          value: vpc-1
