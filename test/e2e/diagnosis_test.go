package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestDiagnosis(t *testing.T) {
	t.Parallel()
	const neverReady = "readinessProbe: {exec: {command: [sh, -c, 'echo not yet; exit 1']}, periodSeconds: 1}"
	for name, c := range map[string]struct {
		object string
		setUp  []string
		// reason, and then what else the diagnosis must say
		want []string
	}{
		"image": {
			object: workload("web", "image: absent:1, imagePullPolicy: Never", ""),
			want:   []string{"ErrImageNeverPull", "absent:1", "pod web-", "container main"},
		},
		"pull": {object: workload("web", "image: cluster.invalid/absent:1", ""), want: []string{
			"ImagePull",
			"cluster.invalid/absent:1",
		}},
		"crash": {object: workload("web",
			`command: [sh, -c, 'printf "no \\033[2Jdatabase\\n"; exit 7'], `+neverReady, ""), want: []string{
			"",
			"exited with code 7", `| no \x1b[2Jdatabase`,
		}},
		"probe": {object: workload("web", neverReady, ""), want: []string{
			"Unhealthy",
			"Readiness probe failed: not yet",
		}},
		"unschedulable": {object: workload("web", "", "nodeSelector: {no-such: node}"), want: []string{
			"Unschedulable",
			"node affinity/selector",
		}},
		"missing-map": {
			object: workload("web", "envFrom: [{configMapRef: {name: absent}}]", ""),
			want:   []string{"CreateContainerConfigError", `configmap "absent" not found`},
		},
		"missing-secret": {object: workload("web", "volumeMounts: [{name: v, mountPath: /v}]",
			"volumes: [{name: v, secret: {secretName: absent}}]"), want: []string{"FailedMount", `secret "absent" not found`}},
		"claim": {
			object: workload("web", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]") +
				"\n---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: absent, " +
				"accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
			want: []string{"Unschedulable", "persistentvolumeclaim/data", `"absent" not found`},
		},
		"pod-security": {
			object: strings.Replace(strings.Replace(workload("web", "", "hostNetwork: true"), "Deployment", "DaemonSet", 1),
				"  replicas: 1\n", "", 1),
			setUp: []string{"label", "namespace", "NAMESPACE", "pod-security.kubernetes.io/enforce=baseline"},
			want:  []string{"FailedCreate", "violates PodSecurity"},
		},
		"quota": {
			object: workload("web", "", ""), setUp: []string{"create", "quota", "none", "--hard=pods=0"},
			want: []string{"FailedCreate", "quota"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReleaseLab(t, c.object)
			if c.setUp != nil {
				r.Kubectl(strings.Fields(strings.ReplaceAll(strings.Join(c.setUp, " "), "NAMESPACE", r.Namespace))...).OK()
			}
			result := r.install("--fail-fast=2s", "-ojson").Fails(append(c.want, "has been failing for 2s")...)
			problem := soleStep(t, result).Problems[0]
			assert.Contains(t, problem.Reason, c.want[0])
			assert.Contains(t, problem.Object, ".apps/web")
			assert.NotContains(t, result.Stderr, "\x1b")
			assert.Less(t, strings.Count(result.Stderr, "\n"), 30)
			assert.Contains(t, r.status("--detailed-exitcode").Exits(2).Stderr, c.want[1])
		})
	}
}

func TestDiagnosisOfAHookOutlivesIt(t *testing.T) {
	r := newReleaseLab(
		t,
		scriptJob("migrate", "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed",
			"echo table is locked; exit 4"),
	)
	step := soleStep(t, r.install("-ojson").Fails("pre-install hook: job.batch/migrate failed", "exited with code 4"))
	require.Len(t, step.Problems, 2)
	assert.Equal(t, "BackoffLimitExceeded", step.Problems[0].Reason)
	assert.Equal(t, "table is locked", step.Problems[1].Logs)
	assert.False(t, isPresent(r.Env, "job/migrate"))
}

func TestWaitingEndsEarlyOnlyOnWhatCannotHeal(t *testing.T) {
	r := newReleaseLab(t, workload("web", imageByValue+", envFrom: [{configMapRef: {name: late}}]", ""))
	r.install("--set=image=UPPER").Fails("cannot become ready: InvalidImageName")

	// The old pod, whose image is still invalid, must not end this wait.
	run := r.install().Start()
	run.WaitFor(`configmap "late" not found`)
	r.Apply(emptyMap("late"))
	assert.Zero(t, run.Wait().ExitCode)

	r.templates(
		strings.Replace(workload("slow", "", "nodeSelector: {no-such: node}"), "replicas: 1", "progressDeadlineSeconds: 1",
			1),
	)
	r.install().Fails("cannot become ready: ProgressDeadlineExceeded")
}

func TestWaitingForACustomResource(t *testing.T) {
	r := newReleaseLab(t)
	crd, group := newWidgetCRD(t, r.Env)
	r.Apply(crd)
	r.templates(widgetObject(group, "one", ""))
	r.Kubectl("wait", "--for=condition=Established", "crd/widgets."+group).OK()
	r.converge()
	set := func(condition, status string) {
		r.Kubectl(
			"patch",
			"widgets."+group,
			"one",
			"--type=merge",
			"-p",
			fmt.Sprintf(
				`{"status": {"conditions": [{"type": %q, "status": %q, "reason": "No%[1]s", "message": "%[1]s says no"}]}}`,
				condition,
				status,
			),
		).OK()
	}
	set("Ready", "False")
	run := r.install().Start()
	run.WaitFor("NoReady: Ready says no")
	set("Stalled", "True")
	run.WaitFor("NoStalled: Stalled says no")
	set("Ready", "True")
	assert.Equal(t, "release/app unchanged\n", run.Wait().Stdout)
}

func TestWaitingOnlyWarnsOfWhatNobodyNeedsYet(t *testing.T) {
	r := newReleaseLab(t)
	t.Cleanup(func() { r.Kubectl("delete", "storageclass", r.Namespace).Run() })
	r.Apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: " + r.Namespace +
		"}, provisioner: example.com/none, volumeBindingMode: WaitForFirstConsumer}")
	r.templates("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}",
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: "+r.Namespace+
			", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	step := r.converge()
	assert.True(t, step.Ready)
	assert.ElementsMatch(
		t,
		[]string{
			"service/web: the load balancer has no address yet",
			"persistentvolumeclaim/data: its StorageClass binds it only once a pod uses it",
		},
		step.Warnings,
	)
}

func TestRemovalNamesABlockingFinalizer(t *testing.T) {
	r := newReleaseLab(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}")
	r.converge()
	step := soleStep(t, r.uninstall("--timeout=5s", "-ojson").Fails("configmap/held", "finalizer example.com/hold"))
	assert.Equal(t, report.Failed, step.Action)
	assert.Equal(t, "1=uninstalling", r.revisions(), "the record stays until the objects are gone")

	run := r.uninstall().Start()
	run.WaitFor("example.com/hold")
	r.Kubectl("patch", "configmap/held", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`).OK()
	assert.Zero(t, run.Wait().ExitCode)
}

// A broken aggregated API would hold up the deletion of other tests' namespaces, so this test runs alone.
func TestBrokenAggregatedAPI(t *testing.T) {
	r := releaseLab{Env: cluster.Env(t), t: t}
	t.Cleanup(func() { r.Kubectl("delete", "apiservice/v1.broken.example.com", "--ignore-not-found").OK() })
	r.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	r.templates(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.broken.example.com}, spec: {
	  group: broken.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, insecureSkipTLSVerify: true,
	    service: {name: absent, namespace: default}}}`)
	run := r.install().Start()
	run.WaitFor("ServiceNotFound")
	run.Signal(os.Interrupt)
	run.Wait()

	assert.Contains(t, r.Bootstrap("status", "-n", r.Namespace).OK().Stderr, "ServiceNotFound")
	r.templates(settingsMap(greetingLine))
	r.Bootstrap("release", "unrelated", "./chart").OK()
	r.Bootstrap("tiller", "-n", r.Namespace, "--dry-run").OK()
}
