apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.edition }}
---
apiVersion: v1
kind: Secret
metadata:
  name: web
stringData:
  {{ .Values.edition }}: key
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web, {{ .Values.edition }}: edition}
    spec:
      containers:
        - name: web
          image: busybox:1.35
          command: [sh, -c, "trap exit TERM; sleep 99999 & wait"]
{{- range list "pre-install" "post-install" "pre-upgrade" "post-upgrade" "pre-delete" "post-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
  annotations: {helm.sh/hook: {{ . }}}
{{- end }}
