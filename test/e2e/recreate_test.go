package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// database is the StatefulSet db, whose claims are in the StorageClass of provideClaims. spec adds to its fields.
func database(e *lab.Env, size, spec string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec: {%s, serviceName: db, podManagementPolicy: Parallel, selector: {matchLabels: {app: db}},
  template: {metadata: {labels: {app: db}}, spec: {terminationGracePeriodSeconds: 0,
    containers: [{name: main, image: %q, command: [sleep, "3600"], volumeMounts: [{name: data, mountPath: /data}]}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: %s, accessModes: [ReadWriteOnce],
    resources: {requests: {storage: %s}}}}]}`, spec, lab.Busybox, e.Namespace, size)
}

// provideClaims makes a StorageClass that allows expansion, and volumes for the first claims of database. They are
// larger than any claim, since no driver is there to expand them.
func provideClaims(t *testing.T, e *lab.Env, count int) {
	objects := fmt.Sprintf("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, "+
		"provisioner: example.com/none, allowVolumeExpansion: true}", e.Namespace)
	for i := range count {
		objects += fmt.Sprintf(`
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s-%d}, spec: {storageClassName: %[1]s,
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], claimRef: {namespace: %[1]s, name: data-db-%[2]d},
  hostPath: {path: /tmp}}}`, e.Namespace, i)
	}
	e.Apply(objects)
	t.Cleanup(func() { e.Kubectl("delete", "--filename=-", "--wait=false").Stdin("---\n" + objects).Run() })
}

// testPod is a chart's test that runs a shell script.
func testPod(name, script string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {helm.sh/hook: test}}, spec: {
  restartPolicy: Never, containers: [{name: main, image: %q, command: [sh, -c, %q]}]}}`, name, lab.Busybox, script)
}

func TestAStatefulSetKeepsItsPodsAndClaims(t *testing.T) {
	r := newReleaseLab(t)
	provideClaims(t, r.Env, 3)
	const deletesClaims = "persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}"
	r.templates(database(r.Env, "1Mi", deletesClaims+", replicas: 3"))
	r.converge()
	r.templates(database(r.Env, "1Mi", deletesClaims))
	r.converge()
	r.Kubectl("scale", "sts/db", "--replicas=2").OK()
	r.Kubectl("rollout", "restart", "sts/db").OK()
	r.Kubectl("rollout", "status", "sts/db").OK()
	lives := func() string {
		return r.Get("{range .items[*]}{.metadata.uid}{.metadata.deletionTimestamp} {end}", "pod/db-0", "pod/db-1",
			"pvc/data-db-0", "pvc/data-db-1", "pvc/data-db-2")
	}
	before := lives()

	r.templates(database(r.Env, "2Mi", deletesClaims))
	assert.Contains(t, r.install("--recreate=sts/db").OK().Stdout, "statefulset.apps/db deleted and created anew")
	assert.Equal(t, before, lives())
	assert.Equal(t, "2Mi 2Mi 2Mi", r.Get("{.items[*].spec.resources.requests.storage}", "pvc"))
	owner := r.Get("{.metadata.uid}", "sts/db")
	assert.Equal(t, owner+" "+owner, r.Get("{.items[*].metadata.ownerReferences[*].uid}", "pods"))
	r.assertNothingToDo("--recreate=sts/db")
	r.Helm3("upgrade", "app", "./chart", "--wait").OK()
	assert.Equal(t, before, lives())
}

func TestAFailedTestShowsItsLog(t *testing.T) {
	r := newReleaseLab(t, settingsMap(greetingLine),
		testPod("smoke", "echo first line, {{ .Values.password }}; seq 20; exit {{ .Values.code }}"))
	flags := []string{"--test", "--set-sensitive=password=Canary-7"}
	failed := r.install(append(flags, "--set=code=1")...).Fails("test hook: pod/smoke failed", "first line, ")
	assert.NotContains(t, failed.Stdout+failed.Stderr, "Canary")
	assert.Regexp(t, `STATUS: deployed(.|\n)*Phase: +Failed`, r.Helm3("status", "app").OK().Stdout)

	flags = append(flags, "--set=code=0")
	assert.NotContains(t, r.install(flags...).OK().Stderr, "first line")
	assert.Regexp(t, `Phase: +Succeeded`, r.Helm3("status", "app").OK().Stdout)
	r.Helm4("test", "app").OK()
	r.assertNothingToDo(flags...)
}
