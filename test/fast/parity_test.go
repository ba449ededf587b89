package fast

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// installed is what the plugin and Helm must agree on.
type installed struct {
	Manifest string
	Config   map[string]any
	Hooks    []struct {
		Name, Kind, Path, Manifest string
		Events                     []string
		Weight                     int
		DeletePolicies             []string `json:"delete_policies"`
		OutputLogPolicies          []string `json:"output_log_policies"`
	}
	Info struct{ Notes string }
}

// storedJSON returns a revision of the release "app" as it is stored.
func (s step) storedJSON(namespace string, number int) []byte {
	s.t.Helper()
	name := fmt.Sprintf("sh.helm.release.v1.app.v%d", number)
	secret, err := s.Client.CoreV1().Secrets(namespace).Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	unpacker, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"])))
	require.NoError(s.t, err)
	data, err := io.ReadAll(unpacker)
	require.NoError(s.t, err)
	return data
}

func (s step) helm(version string, args ...string) *lab.Command {
	return s.Command(s.Tool("helm"+version), args...)
}

// assertSameAsHelm installs a chart with each program, in a namespace of its own, and reports whether that worked.
func (s step) assertSameAsHelm(version, chart string, flags ...string) bool {
	s.t.Helper()
	flags = append(
		[]string{"app", chart, "--no-hooks", "--disable-openapi-validation", "--render-subchart-notes"},
		flags...)
	ours, theirs := s.Namespace, s.NewNamespace()
	helmFlags := slices.Concat([]string{"install", "-n", theirs}, flags)
	if version == "4" {
		helmFlags = append(helmFlags, "--server-side=false") // Else the server refuses unknown fields.
	}
	byHelm := s.helm(version, helmFlags...).Run()
	byPlugin := s.Bootstrap(slices.Concat([]string{"release", "--wait=false", "--helm-version", version}, flags)...).Run()
	if !assert.Equal(s.t, byHelm.ExitCode, byPlugin.ExitCode, "Helm: %s\nplugin: %s", byHelm.Stderr, byPlugin.Stderr) ||
		byHelm.ExitCode != 0 {
		return false
	}
	read := func(namespace string) (found installed) {
		data := bytes.ReplaceAll(s.storedJSON(namespace, 1), []byte(namespace), []byte("NAMESPACE"))
		require.NoError(s.t, json.Unmarshal(data, &found))
		// Helm joins the notes of subcharts in no particular order.
		found.Info.Notes = strings.Join(slices.Sorted(strings.FieldsSeq(found.Info.Notes)), " ")
		// Releases of Helm 4 differ in the blank lines that they keep at the end of a document.
		found.Manifest = regexp.MustCompile(`\s*\n---\n`).ReplaceAllString(strings.TrimSpace(found.Manifest), "\n---\n")
		for i := range found.Hooks {
			found.Hooks[i].Manifest = strings.TrimSpace(found.Hooks[i].Manifest)
		}
		return found
	}
	return assert.Equal(s.t, read(theirs), read(ours))
}

func TestHelmsOwnTestChartsAreInstalledAsByHelm(t *testing.T) {
	t.Parallel()
	for version, folder := range map[string]string{
		"3": "cmd/helm/testdata/testcharts",
		"4": "pkg/cmd/testdata/testcharts",
	} {
		module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "helm.sh/helm/v"+version).Output()
		require.NoError(t, err)
		folder = filepath.Join(strings.TrimSpace(string(module)), folder)
		charts, err := os.ReadDir(folder)
		require.NoError(t, err)
		var alike atomic.Int32
		t.Run("Helm "+version, func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() { t.Logf("%d of %d are installed, and the others refused by both", alike.Load(), len(charts)) })
			for _, chart := range charts {
				t.Run(chart.Name(), func(t *testing.T) {
					if newRelease(t).assertSameAsHelm(version, filepath.Join(folder, chart.Name())) {
						alike.Add(1)
					}
				})
			}
		})
	}
}

func TestOurChartsAreInstalledAsByHelm(t *testing.T) {
	t.Parallel()
	const dump = `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Chart.Name }}}, data: {all: {{ toJson .Values ` +
		`| quote }}}}`
	const hook = `{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: "pre-install,test",
  helm.sh/hook-weight: "-2", helm.sh/hook-delete-policy: hook-failed, helm.sh/hook-output-log-policy: hook-failed}},
  data: {image: upstream/app}}`
	withSubchart := "{apiVersion: v2, name: chart, version: 1.0.0, dependencies: [" +
		"{name: sub, version: 1.0.0, alias: one, import-values: [shared]}, " +
		"{name: sub, version: 1.0.0, alias: two, condition: two.on}, {name: sub, version: 1.0.0, alias: three, tags: [t]}]}"
	for name, test := range map[string]struct {
		files map[string]string
		flags []string
		// refusedBy holds the versions that cannot install it.
		refusedBy string
	}{
		"nulls": {
			files: map[string]string{
				"chart/values.yaml": "{a: null, b: {c: null, d: 1}, e: 1}",
				"v.yaml":            "{b: {d: null}, f: null}",
			},
			flags: []string{"-f", "v.yaml", "--set", "e=null"},
		},
		"several documents": {
			files: map[string]string{"chart/values.yaml": "a: {b: 1}\n---\na: {c: 2}", "v.yaml": "d: 1\n---\n---\nd: [2]"},
			flags: []string{"-f", "v.yaml"},
		},
		"a function of Helm 4": {
			files: map[string]string{objectsFile: configMap("one", "a: {{ mustToYaml 1 | quote }}")}, refusedBy: "3",
		},
		"a null that the schema refuses": {refusedBy: "3", files: map[string]string{
			"chart/values.yaml": "a:", "chart/values.schema.json": `{"properties": {"a": {"type": "string"}}}`,
		}},
		"a schema that is skipped": {
			files: map[string]string{"chart/values.schema.json": `{"required": ["a"]}`},
			flags: []string{"--skip-schema-validation"},
		},
		"subcharts": {flags: []string{"--set", "two.on=false,tags.t=true,global.g=1"}, files: map[string]string{
			"chart/Chart.yaml": withSubchart, "chart/templates/NOTES.txt": "own", "chart/charts/sub/templates/all.yaml": dump,
			"chart/charts/sub/Chart.yaml":          "{apiVersion: v2, name: sub, version: 1.0.0}",
			"chart/charts/sub/values.yaml":         "{exports: {shared: {s: 1}}, unset: null}",
			"chart/charts/sub/templates/NOTES.txt": "{{ .Chart.Name }}",
		}},
		"a hook": {files: map[string]string{"chart/templates/hook.yaml": hook}},
		"a post-renderer": {
			files: map[string]string{"chart/templates/hook.yaml": hook}, flags: []string{
				"--set", "image=upstream/app",
				"--post-renderer",
			},
		},
		"a kind that is not served": {files: map[string]string{objectsFile: configMap("one",
			`a: "{{ lookup "v1" "secret" "" "x" }} {{ lookup "policy/v1" "PodSecurityPolicy" "" "x" }}"`)}},
		"an API version that is not served": {refusedBy: "34", files: map[string]string{
			objectsFile: configMap("one", `a: "{{ lookup "example.com/v1" "Thing" "" "x" }}"`),
		}},
		"a typed list": {files: map[string]string{
			objectsFile: "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: one}}]}",
		}},
		"the version of Helm": {files: map[string]string{objectsFile: configMap("one",
			`a: "{{ regexReplaceAll "\\.[0-9]+\\.[0-9].*" .Capabilities.HelmVersion.Version ".MINOR.PATCH" }}"`)}},
	} {
		for _, version := range []string{"3", "4"} {
			t.Run(name+"/Helm "+version, func(t *testing.T) {
				s := newRelease(t).write(dump)
				for name, content := range test.files {
					s.WriteFile(name, content)
				}
				flags := slices.Clone(test.flags)
				if slices.Contains(flags, "--post-renderer") {
					flags = append(flags, map[string]string{"3": s.writeMirrorPlugin(), "4": "mirror"}[version])
					if version == "3" {
						require.NoError(t, os.Remove(filepath.Join(s.Home, pluginsFolder, "mirror", "plugin.yaml")))
					}
				}
				assert.Equal(t, !strings.Contains(test.refusedBy, version), s.assertSameAsHelm(version, "./chart", flags...))
			})
		}
	}
}

// Helm 3.19 refuses a whole object, and the plugin takes one with either version.
func TestSetJSONTakesAWholeObjectAsHelm4Does(t *testing.T) {
	s := newRelease(t).write(configMap("one", "all: {{ toJson .Values | quote }}"))
	assert.True(t, s.assertSameAsHelm("4", "./chart",
		"--set-json", `a={"x": 1}`, "--set-json", ` {"a": {"y": [1.5]}, "b": "c=d"}`, "--set", "a.x=2"))
}
