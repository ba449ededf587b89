package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestReleaseWorksWithHelm(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]func(*lab.Env, ...string) *lab.Command{
		"3": (*lab.Env).Helm3,
		"4": (*lab.Env).Helm4,
	} {
		t.Run(name, func(t *testing.T) {
			r := newReleaseLab(t, settingsMap(greetingLine, "{{ if .Values.extra }}extra: x{{ end }}"), markerHook("pre-delete"),
				strings.Replace(workload("web", "", ""), "replicas: 1", "replicas: 0", 1))
			helm := func(args ...string) string { return program(r.Env, args...).OK().Stdout }

			r.converge("--set=greeting=ours,extra=true")
			assert.Regexp(t, `app\s.*deployed\s+chart-1.0.0`, helm("list"))
			helm("upgrade", "app", "./chart", "--set=greeting=theirs")
			assert.Equal(t, `{"greeting":"theirs"}`, r.Get("{.data}", "configmap/settings"))
			helm("rollback", "app", "1")
			assert.Equal(t, "ours", r.setting("greeting"))
			r.assertNothingToDo("--set=greeting=ours,extra=true")
			helm("uninstall", "app")
			assert.False(t, isPresent(r.Env, "configmap/settings"))
			assert.True(t, isPresent(r.Env, "configmap/pre-delete"))

			helm("install", "app", "./chart", "--set=greeting=theirs,extra=true")
			r.assertNothingToDo("--set=greeting=theirs,extra=true")
			r.Kubectl("patch", "configmap/settings", "-p", `{"data": {"greeting": "edited"}}`).OK()
			assert.Equal(t, report.Repaired, r.converge().Action)
			helm("upgrade", "app", "./chart", "--set=greeting=again,extra=true")
			r.converge("--set=greeting=ours")
			assert.Equal(t, `{"greeting":"ours"}`, r.Get("{.data}", "configmap/settings"))
			helm("upgrade", "app", "./chart", "--set=greeting=last")
			assert.Equal(t, "last", r.setting("greeting"))
			r.uninstall().OK()
			assert.NotContains(t, helm("list"), "app")
		})
	}
}

func TestReleaseKeepsRecordsWhereHelmDriverSays(t *testing.T) {
	const driver = "HELM_DRIVER=configmap"
	r := newReleaseLab(t, settingsMap(greetingLine))
	r.Helm3("install", "app", "./chart", "--set=greeting=theirs").Env(driver).OK()

	assert.Contains(t, r.install("--set=greeting=theirs").Env(driver).OK().Stdout, "unchanged")
	assert.Contains(t, r.install("--set=greeting=ours").Env(driver).OK().Stdout, "upgraded")
	assert.Contains(t, r.Helm3("get", "values", "app").Env(driver).OK().Stdout, "greeting: ours")
	assert.Empty(t, r.revisions())
	r.install().Env("HELM_DRIVER=sql").Fails("HELM_DRIVER")
}
