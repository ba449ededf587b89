apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  values: {{ toJson .Values | quote }}
  # Helm prints a number from a file and one from --set differently.
  numbers: {{ printf "%v %v" .Values.fromFile .Values.fromSet | quote }}
