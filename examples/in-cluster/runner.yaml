apiVersion: v1
kind: Namespace
metadata:
  name: bootstrap
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: bootstrap}
---
# Charts that bring CRDs and RBAC need this much. Whoever can create pods in the namespace has it too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: bootstrap}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: bootstrap}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: bootstrap}
spec:
  schedule: "*/30 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 3600
      template:
        spec:
          serviceAccountName: bootstrap
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: apply
              image: kubectl-bootstrap
              # The image's own entry point is the Terraform runner.
              command: [kubectl-bootstrap, apply, --filename=/files/bootstrap.yaml]
              envFrom: [{configMapRef: {name: cluster}}]
              terminationMessagePolicy: FallbackToLogsOnError
              resources:
                requests: {cpu: 100m, memory: 128Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: files, mountPath: /files, readOnly: true}
                - {name: tmp, mountPath: /tmp} # The home directory, and so the cache.
          volumes:
            - name: files
              configMap:
                name: files
                # A ConfigMap has no folders, so each file gets its path here.
                items:
                  - {key: bootstrap.yaml, path: bootstrap.yaml}
                  - {key: Chart.yaml, path: chart/Chart.yaml}
                  - {key: settings.yaml, path: chart/templates/settings.yaml}
            - name: tmp
              emptyDir: {}
