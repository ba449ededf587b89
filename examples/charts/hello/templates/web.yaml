apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  index.html: {{ .Values.greeting | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name | quote }}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: {{ .Values.image | quote }}
          command: [httpd, -f, -p, "8080", -h, /site]
          readinessProbe:
            httpGet: {port: 8080}
            periodSeconds: 1
          volumeMounts:
            - {name: site, mountPath: /site}
      volumes:
        - name: site
          configMap: {name: {{ .Release.Name | quote }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: {app: {{ .Release.Name | quote }}}
  ports:
    - {port: 80, targetPort: 8080}
