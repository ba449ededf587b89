package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/releaseutil"
	"sigs.k8s.io/yaml"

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

func TestReleaseRendersHelmsOwnTestCharts(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	locate := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "helm.sh/helm/v3")
	locate.Dir = e.Path(".")
	module, err := locate.Output()
	require.NoError(t, err)
	folder := filepath.Join(strings.TrimSpace(string(module)), "cmd", "helm", "testdata", "testcharts")
	charts, err := os.ReadDir(folder)
	require.NoError(t, err)

	objectsIn := func(manifest string) (objects []map[string]any) {
		for _, document := range releaseutil.SplitManifests(manifest) {
			var content map[string]any
			if yaml.Unmarshal([]byte(document), &content) == nil && content != nil {
				objects = append(objects, content)
			}
		}
		return objects
	}
	// Without a cluster, each program assumes the Kubernetes that it was built for.
	e.WriteFile("probe/Chart.yaml", "{apiVersion: v2, name: probe, version: 1.0.0}")
	e.WriteFile("probe/templates/version.yaml", settingsMap("version: {{ .Capabilities.KubeVersion }}"))
	version := e.Bootstrap(
		"release",
		"app",
		"./probe",
		"--dry-run=client",
		"-ojsonpath={.items[0].data.version}",
	).OK().Stdout

	var compared, rejected int
	for _, entry := range charts {
		chart := filepath.Join(folder, entry.Name())
		theirs := e.Helm3("template", "app", chart, "--include-crds", "--kube-version", version).Run()
		ours := e.Bootstrap("release", "app", chart, "--dry-run=client").Run()
		switch {
		case theirs.ExitCode != 0:
			rejected++
			assert.Equal(t, 1, ours.ExitCode, entry.Name())
		case ours.ExitCode != 0:
			// helm template also prints what helm install then rejects.
			rejected++
			assert.NotZero(
				t,
				e.Helm3("install", "app", chart, "--dry-run=server").Run().ExitCode,
				"%s: %s",
				entry.Name(),
				ours.Stderr,
			)
		default:
			compared++
			assert.ElementsMatch(t, objectsIn(theirs.Stdout), objectsIn(ours.Stdout), entry.Name())
		}
	}
	t.Logf("%d charts render alike, and %d are rejected by both", compared, rejected)
	assert.Greater(t, compared, 15)
	assert.Greater(t, rejected, 10)
}
