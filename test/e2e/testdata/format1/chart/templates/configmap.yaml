apiVersion: v1
kind: ConfigMap
metadata:
  name: app
data:
  id: {{ .Values.id | quote }}
  password: {{ .Values.password | quote }}
  # Only the stamp keeps a rerun from rendering this anew.
  random: {{ randAlpha 8 }}
