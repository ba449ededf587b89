apiVersion: bootstrap/v1
kind: Bootstrap
name: repo
helmVersion: 4
environments:
  prod:
    name: repo-prod
    vars:
      domain: example.com
      replicas: 3
    varFiles:
      - file: env/prod-secrets.yaml
        into: secrets
  staging:
    name: repo-staging
    vars:
      domain: staging.example
      replicas: 1
    varFiles:
      - file: env/staging-secrets.yaml
        into: secrets
vars:
  api_token:
    env: API_TOKEN
    sensitive: true
  charts_host:
    default: SERVER
    env: CHARTS_HOST
  charts_password:
    env: CHARTS_PASSWORD
    sensitive: true
  domain: {}
  plain_auth_key:
    command: [vals, get, 'ref+file://HOME/vals/plain']
    sensitive: true
  replicas: {}
  secrets:
    description: The environment's secrets for apps/helmfile.yaml.gotmpl
    sensitive: true
  secrets_db_password_base64encode:
    expr: base64encode(var.secrets["db"]["password"])
  target_namespace:
    default: NAMESPACE
    env: TARGET_NAMESPACE
  web_command:
    env: WEB_COMMAND
    sensitive: true
  web_db_pin:
    expr: yamldecode("${var.secrets.db.pin}")
  web_ref:
    command: [vals, get, 'ref+file://HOME/vals/inline']
    sensitive: true
  web_reversed:
    env: WEB_REVERSED
    sensitive: true
  web_script:
    expr: file("values/script.sh")
  web_vals_fetched:
    command: [vals, get, 'ref+file://HOME/vals/fetched']
    sensitive: true
  web_vals_literal:
    command: [vals, get, 'ref+file://HOME/vals/literal']
    sensitive: true
  web_vals_state:
    command: [vals, get, 'ref+file://HOME/vals/state']
    sensitive: true
repositories:
  private:
    url: ${var.charts_host}
    password: ${var.charts_password}
    username: robot
defaults:
  wait: false
  timeout: 600
  release:
    createNamespace: true
    atomic: true
    maxHistory: 10
    resetValues: true
steps:
  - name: db
    timeout: 300
    release:
      name: db-${environment.name}
      chart: ./base/chart
      namespace: ${var.target_namespace}
      createNamespace: false
      atomic: false
      maxHistory: 3
      valuesFiles:
        - values/plain.yaml
      valuesFrom:
        - value:
            auth:
              key: ${var.plain_auth_key}
            plain: "yes"
        - file: values/secrets.yaml
  - name: web
    labels:
      team: shop
      tier: front
    dependsOn: [cache]
    release:
      chart: ./base/chart
      namespace: ${var.target_namespace}
      valuesFiles:
        - values/plain.yaml
      valuesFrom:
        - value:
            auth:
              key: ${var.plain_auth_key}
            plain: "yes"
        - file: values/${environment.name}.yaml
          optional: true
        - value:
            command: ${var.web_command}
            db:
              encoded: ${var.secrets_db_password_base64encode}
              pin: ${var.web_db_pin}
              short: ${var.secrets.db.short}
              url: postgres://shop:${var.secrets.db.password}@db/${environment.name}
            enabled: true
            host: web.${var.domain}
            quoted: "yes"
            replicas: ${var.replicas}
            reversed: ${var.web_reversed}
            since: "2020-01-02"
            tag: latest
            text: $$${var.x} $${HOME}
            token: ${var.api_token}
        - when: environment.name == "staging"
          value:
            debug:
              level: 2
        - value:
            vals:
              enabled: "yes"
              fetched: ${var.web_vals_fetched}
              literal: ${var.web_vals_literal}
              state: ${var.web_vals_state}
      values:
        inline: ${var.secrets.db.password}
        ref: ${var.web_ref}
      set:
        - name: size
          value: "1000000"
        - name: annotations.example\.com/zones
          value: a,b
        - name: token
          value: ${var.api_token}
        - name: build
          value: "123"
          type: string
        - name: script
          value: ${var.web_script}
          type: string
      setList:
        - name: zones
          value:
            - a
            - "2"
  - name: cache
    labels:
      team: shop
    dependsOn: [db]
    release:
      chart: private/chart
      version: 1.0.0
      namespace: ${var.target_namespace}
      patches:
        - target:
            kind: Secret
            name: cache
            version: v1
          patch:
            - value: patched
              op: add
              path: /metadata/labels/json
        - patch:
            apiVersion: v1
            kind: Secret
            metadata:
              name: cache
              labels:
                patched: ${environment.name}
  - name: mail
    when: environment.name == "staging"
    labels:
      team: shop
    dependsOn: [db]
    release:
      chart: ./base/chart
      namespace: ${var.target_namespace}
  - name: old
    absent: true
    labels:
      team: shop
    release:
      chart: ./base/chart
      namespace: ${var.target_namespace}
