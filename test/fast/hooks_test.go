package fast

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func job(name, annotations string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + ", annotations: { " + annotations +
		" }}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'app:1'}]}}}}"
}

func (s step) awaitObject(object string) {
	s.t.Helper()
	s.Eventually(object+" exists", func() bool { return s.exists(object) })
}

// finishJob stands in for the Job controller, once there is an unfinished Job of that name.
func (s step) finishJob(name string) { s.endJob(name, "SuccessCriteriaMet", batchv1.JobComplete) }
func (s step) failJob(name string)   { s.endJob(name, batchv1.JobFailureTarget, batchv1.JobFailed) }

func (s step) endJob(name string, conditions ...batchv1.JobConditionType) {
	jobs := s.Client.BatchV1().Jobs(s.Namespace)
	s.Eventually("the Job has ended", func() bool {
		found, err := jobs.Get(s.t.Context(), name, metav1.GetOptions{})
		if err != nil || len(found.Status.Conditions) > 0 {
			return false
		}
		found.Status.StartTime = new(metav1.Now())
		for _, condition := range conditions {
			found.Status.Conditions = append(found.Status.Conditions,
				batchv1.JobCondition{Type: condition, Status: corev1.ConditionTrue, Reason: "ByTheTest"})
			if condition == batchv1.JobComplete {
				found.Status.CompletionTime = found.Status.StartTime
			}
		}
		_, err = jobs.UpdateStatus(s.t.Context(), found, metav1.UpdateOptions{})
		return assert.NoError(s.t, err)
	})
}

func (s step) deleteJob(name string) {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	assert.NoError(s.t, s.Client.BatchV1().Jobs(s.Namespace).Delete(s.t.Context(), name, options))
}

func TestAnObjectBecomesAHookAndAnObjectAgain(t *testing.T) {
	t.Parallel()
	for name, policy := range map[string]string{"recreated": "before-hook-creation", "updated": "hook-failed"} {
		t.Run(name, func(t *testing.T) {
			s := newRelease(t)
			hook := "one, annotations: {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: " + policy + "}"
			s.write(configMap("one", "object: a")).converge()
			s.write(configMap(hook, "hook: b")).converge()
			assert.JSONEq(t, `{"hook": "b"}`, s.Get("{.data}", "configmap/one"))
			s.assertSettled()

			uid := s.Get("{.metadata.uid}", "configmap/one")
			s.write(configMap("one", "again: c")).converge()
			assert.Equal(t, uid+` {"again":"c"}`,
				s.Get(`{.metadata.uid} {.data}{.metadata.annotations.helm\.sh/hook}`, "configmap/one"))
			s.Bootstrap("release", "uninstall", "app").OK()
			assert.False(t, s.exists("configmap/one"))
		})
	}
}

func TestAHookThatIsKeptRunsAgain(t *testing.T) {
	s := newRelease(t)
	s.write(job("migrate", "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/resource-policy: keep"))
	runs := map[string]bool{}
	for _, value := range []string{"a=1", "a=2"} {
		run := s.apply("--set", value).Start()
		run.WaitFor("job.batch/migrate created")
		s.finishJob("migrate")
		assert.Zero(t, run.Wait().ExitCode)
		runs[s.Get("{.metadata.uid}", "job/migrate")] = true
	}
	assert.Len(t, runs, 2)
}

func TestAJobThatIsDeletedWhileItRunsHasFailed(t *testing.T) {
	s := newRelease(t)
	s.write(configMap("one", "a: old")).converge()
	for _, annotations := range []string{"helm.sh/hook: pre-upgrade", ""} {
		run := s.write(configMap("one", "a: new"), job("migrate", annotations)).apply("--wait", "--wait-for-jobs").Start()
		run.WaitFor("job.batch/migrate created")
		s.deleteJob("migrate")
		result := run.Wait()
		assert.Equal(t, 1, result.ExitCode)
		assert.Contains(t, result.Stderr, "was deleted before it was seen to finish")
		if annotations != "" {
			assert.Equal(t, "old", s.Get("{.data.a}", "configmap/one"))
		}
	}
}

// With ttlSecondsAfterFinished: 0, a Job can be gone before anyone watches it.
func TestAJobThatDeletesItselfKeepsItsResult(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]int{"succeeds": 0, "fails": 1} {
		t.Run(name, func(t *testing.T) {
			s := newRelease(t)
			endAndDelete := sync.OnceFunc(func() {
				[]func(string){s.finishJob, s.failJob}[code]("once")
				s.deleteJob("once")
			})
			proxy := s.Proxy(func(x *lab.Exchange) {
				if x.Query.Get("fieldSelector") == "metadata.name=once" {
					endAndDelete()
				}
			})
			result := s.write(job("once", "helm.sh/hook: pre-install")).apply().Kubeconfig(proxy.Kubeconfig).Exits(code)
			assert.Equal(t, code == 1, strings.Contains(result.Stderr, "ByTheTest"))
		})
	}
}

func TestASuspendedJobIsNamedAsSuch(t *testing.T) {
	s := newManifests(t)
	s.write(strings.Replace(job("restore", ""), "spec: {template", "spec: {suspend: true, template", 1)).converge()
	assert.Contains(t, s.status("--detailed-exitcode").Exits(2).Stderr, "job.batch/restore: Suspended")
}

func TestHooksRunInOrderAndStopAtAFailure(t *testing.T) {
	s := newRelease(t)
	hook := func(name, event, weight string) string {
		return configMap(name+", annotations: {helm.sh/hook: "+event+", helm.sh/hook-weight: '"+weight+"'}", "")
	}
	run := s.write(hook("b", "pre-install", "1"), hook("a", "pre-install", "1"), hook("c", "pre-install", "-1"),
		configMap("object", ""), hook("d", "post-install", "-1"), job("e", "helm.sh/hook: post-install"),
		hook("f", "post-install", "1")).apply().Start()
	s.failJob("e")
	result := run.Wait()
	assert.Equal(t, 1, result.ExitCode)
	assert.Equal(t, "configmap/c configmap/a configmap/b configmap/object configmap/d job.batch/e ",
		strings.ReplaceAll(result.Stdout, "created\n", ""))
	assert.Equal(t, "1=failed", s.revisions())
}
