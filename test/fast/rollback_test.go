package fast

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// failUpgrade runs an upgrade whose last hook fails, after the objects have been written.
func (s step) failUpgrade(documents []string, flags ...string) lab.Result {
	s.t.Helper()
	run := s.write(append(documents, job("check", "helm.sh/hook: 'post-install,post-upgrade'"))...).apply(flags...).Start()
	run.WaitFor("job.batch/check created")
	s.failJob("check")
	result := run.Wait()
	assert.Equal(s.t, 1, result.ExitCode)
	return result
}

func TestARollbackRestoresEveryField(t *testing.T) {
	s := newRelease(t)
	good := []string{
		configMap("one", "same: a, dropped: b, emptied: c"),
		configMap("pruned", "a: b"),
		service("ports: [{name: t, port: 53}]"),
	}
	s.WriteFile("chart/templates/hook.yaml",
		"{apiVersion: v1, kind: Secret, metadata: {name: hook, annotations: {helm.sh/hook: post-rollback}}}")
	s.write(good...).converge()
	state := func() string { return s.Get("{.items[*].data} {.items[*].spec}", "configmaps,services") }
	before := state()

	result := s.failUpgrade([]string{
		configMap("one", "same: a, added: d, emptied: ''"),
		configMap("new", "a: c"),
		service(
			"type: NodePort, sessionAffinity: ClientIP, ports: [{name: t, port: 53}, {name: u, port: 53, protocol: UDP}]",
		),
	}, "--atomic")
	assert.Contains(t, result.Stderr, "Rolled back to revision 1")
	assert.Equal(t, before, state())
	assert.True(t, s.exists("secret/hook"))
	assert.Equal(t, "1=superseded 2=failed 3=deployed", s.revisions())
	s.write(good...).assertSettled()
}

func TestAFailedInstallGivesBackWhatItAdopted(t *testing.T) {
	s := newRelease(t)
	s.Kubectl("create", "configmap", "one", "--from-literal=a=theirs", "--from-literal=b=theirs").OK()
	s.failUpgrade([]string{configMap("one", "a: ours, c: ours"), configMap("new", "")}, "--atomic", "--take-ownership")
	assert.Equal(t, `{"a":"theirs","b":"theirs"}`,
		s.Get("{.data}{.metadata.labels}{.metadata.annotations}", "configmap/one"))
	assert.False(t, s.exists("configmap/new"))
	assert.Empty(t, s.revisions())
}

func TestTheNextRevisionRemovesWhatAFailedOneAdded(t *testing.T) {
	s := newRelease(t)
	s.write(configMap("one", "a: b")).converge()
	s.failUpgrade([]string{configMap("one", "a: b, leftover: c"), configMap("leftover", "")})
	s.write(configMap("one", "a: b")).converge()
	assert.JSONEq(t, `{"a": "b"}`, s.Get("{.data}", "configmap/one"))
	assert.False(t, s.exists("configmap/leftover"))
}

func TestHelmUpgradesAndRollsBackWhatThePluginWrote(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]func(*lab.Env, ...string) *lab.Command{
		"3": (*lab.Env).Helm3,
		"4": (*lab.Env).Helm4,
	} {
		t.Run(name, func(t *testing.T) {
			s := newRelease(t)
			helm := func(args ...string) { program(s.Env, args...).OK() }
			data := func() string { return s.Get("{.items[*].data}", "configmap/edited", "configmap/deleted") }
			const line = "a: {{ .Values.a }}, {{ if .Values.b }}b: b{{ end }}"
			s.write(configMap("edited", line), configMap("deleted", line))
			helm("install", "app", "./chart", "--set=a=one,b=b")
			s.edit("someone", "configmap/edited", `{"data": {"a": "x", "b": "x"}}`)
			s.Kubectl("delete", "configmap/deleted").OK()
			assert.Equal(t, report.Repaired, s.converge("--set=a=one,b=b").Action)

			helm("upgrade", "app", "./chart", "--set=a=two")
			assert.Equal(t, `{"a":"two"} {"a":"two"}`, data())
			s.converge("--set=a=three,b=b")
			helm("rollback", "app", "2")
			assert.Equal(t, `{"a":"two"} {"a":"two"}`, data())
			helm("rollback", "app", "3")
			s.assertSettled("--set=a=three,b=b")
			helm("upgrade", "app", "./chart", "--set=a=four")
			assert.Equal(t, `{"a":"four"} {"a":"four"}`, data())
		})
	}
}
