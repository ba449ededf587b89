apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  domain: {{ quote .Values.domain }}
  cluster: {{ quote .Values.cluster }}
  logLevel: {{ quote .Values.logLevel }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  token: {{ quote .Values.token }}
