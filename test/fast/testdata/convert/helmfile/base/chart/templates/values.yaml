apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels:
    size: {{ .Values.size | default 0 | quote }}
data:
  values: {{ toJson .Values | b64enc }}
