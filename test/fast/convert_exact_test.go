package fast

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// smallHelmfile is a helmfile of one release that prints its values, unless its files have another.
type smallHelmfile struct {
	files map[string]string
	// secrets are those of the environment at the conversion, and rotated what they are afterwards.
	secrets, rotated string
	// flags are convert's and theirFlags helmfile's. withheld holds the variables for what convert does not write.
	flags, theirFlags, withheld []string
	// warnings holds a part of each that is expected.
	warnings []string
}

func (h smallHelmfile) write(t *testing.T, e *lab.Env) (variables []string) {
	t.Helper()
	data := e.Path("test/fast/testdata/convert")
	require.NoError(t, os.CopyFS(e.Home+"/chart", os.DirFS(data+"/helmfile/base/chart")))
	environment := "{}"
	if h.secrets != "" {
		environment, variables = "{secrets: [secrets.yaml]}", e.EncryptFile("secrets.yaml", h.secrets)[:1]
	}
	e.WriteFile("helmfile.yaml", "environments: {default: "+environment+"}\n---\n"+
		"releases: [{name: a, namespace: x, chart: ./chart, values: [v.yaml.gotmpl]}]")
	for name, text := range h.files {
		e.WriteFile(name, text)
	}
	return append(variables, e.PathWith("sops", "helmfile", "helm4"), "HELM_PLUGINS="+data+"/standin/plugins",
		"HELMFILE_UPGRADE_NOTICE_DISABLED=true", "DB_PASS=Canary-env", "DSN=pg://u:Canary-dsn@h")
}

func smallHelmfiles() map[string]smallHelmfile {
	const release = "releases: [{name: NAME, namespace: x, chart: ../chart, values: [../p.yaml, ../v.yaml.gotmpl]}]"
	return map[string]smallHelmfile{
		"a folder of helmfiles": {files: map[string]string{
			"helmfile.yaml": "helmfiles: [apps]", "p.yaml": "plain: 1", "v.yaml.gotmpl": "name: {{ .Release.Name }}",
			"apps/a.yaml": strings.Replace(release, "NAME", "a", 1), "apps/b.yaml": strings.Replace(release, "NAME", "b", 1),
		}},
		"secrets in named templates": {
			files: map[string]string{
				"_helpers.tpl": `{{ define "dsn" }}{{ requiredEnv "DSN" }}{{ end }}
{{ define "loud" }}{{ requiredEnv "DB_PASS" | upper }}{{ end }}`,
				"v.yaml.gotmpl": "dsn: {{ include \"dsn\" . }}\nloud: {{ include \"loud\" . }}",
			},
			withheld: []string{"A_LOUD=CANARY-ENV"},
			warnings: []string{"v.yaml.gotmpl:2: loud of a may hold a secret", "_helpers.tpl:2: the file does not read DB_PASS"},
		},
		"secrets in files and flags": {
			files: map[string]string{
				"word.txt": "Canary-word\n", "db.yaml": "password: Canary-db\nhost: db.example",
				"mine.yaml": "apiToken: Canary-token\nsize: large",
				"v.yaml.gotmpl": `a: x-{{ readFile "word.txt" | trim }}
b: {{ readFile "word.txt" | trim | b64enc }}
c: {{ readFile "db.yaml" | fromYaml | get "password" }}
d: {{ readFile "db.yaml" | fromYaml | get "host" }}
e: {{ .Values.apiToken }}
f: {{ .Values.size }}
g: {{ .Values.dsn }}`,
			},
			flags:      []string{"--var-file=mine.yaml", "--var=dsn=pg://u:Canary-flag@h"},
			theirFlags: []string{"--state-values-file=mine.yaml", "--state-values-set=dsn=pg://u:Canary-flag@h"},
			withheld:   []string{"A_G=pg://u:Canary-flag@h"},
			warnings:   []string{"v.yaml.gotmpl:7: g of a may hold a secret"},
		},
		"secrets that change": {
			secrets: "{db: {password: Canary1}, cache: {password: Canary1}, pin: 918273, flag: true}",
			rotated: "{db: {password: new/p@ss}, cache: {password: other}, pin: 1234, flag: false}",
			files: map[string]string{"v.yaml.gotmpl": `db: {{ .Values.db.password | quote }}
cache: {{ .Values.cache.password | quote }}
url: pg://u:{{ .Values.db.password | urlquery }}@h/{{ index .Values "cache" "password" }}
text: {{ .Values.pin | quote }}
number: {{ .Values.pin }}
flag: "{{ .Values.flag }}"`},
		},
		"what YAML 1.1 reads differently": {files: map[string]string{"v.yaml.gotmpl": `flow: {a: yes, b: "off", on: 1}
list: [no, "no", 2024-01-02, "2024-01-02T00:00:00Z"]
env:
- value: "yes"
- value: yes
times: [2024-01-02 10:00:00, 2024-01-02T10:00:00.000+02:00]
base: &base
  enabled: no
other: {<<: *base}
computed: {{ "ON" | lower }}
y: 1`}},
		"a state value that is printed as YAML": {
			files: map[string]string{
				"mine.yaml":     "country: NO",
				"v.yaml.gotmpl": "a: {{ toYaml .Values.country }}\nb: {{ .Values.country }}\nc: {{ quote .Values.country }}",
			},
			flags: []string{"--var-file=mine.yaml"}, theirFlags: []string{"--state-values-file=mine.yaml"},
			warnings: []string{"v.yaml.gotmpl:1: a of a is written as text"},
		},
		"set after a list": {files: map[string]string{"f.txt": "text", "helmfile.yaml": `releases:
- name: a
  namespace: x
  chart: ./chart
  set:
  - {name: file, file: f.txt}
  - {name: file, value: loses}
  - {name: list, values: [a, b]}
  - {name: "list[0]", value: c}
  - {name: "list[2]", value: d}
  - {name: replaced, values: [a]}
  setString: [{name: replaced, value: "1"}]`}},
	}
}

func TestAConvertedHelmfileRendersWhatHelmfileDoes(t *testing.T) {
	t.Parallel()
	for name, h := range smallHelmfiles() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := cluster.Env(t)
			variables := h.write(t, e)
			converted := e.Bootstrap("convert", ".", "-e", "default").With(h.flags...).Env(variables...).OK()
			assert.NotRegexp(t, "(?i)canary|Q2FuYXJ5|918273", converted.Stdout+converted.Stderr)
			_, warnings, _ := strings.Cut(converted.Stderr, "# Warning")
			warnings, _, _ = strings.Cut(warnings, "\n\n")
			assert.Equal(t, len(h.warnings), strings.Count(warnings, "\n"), warnings)
			for _, warning := range h.warnings {
				assert.Contains(t, warnings, warning)
			}

			e.WriteFile("bootstrap.yaml", converted.Stdout)
			if h.rotated != "" {
				e.EncryptFile("secrets.yaml", h.rotated)
			}
			want := secretsIn(t, e.Command(e.Tool("helmfile"), "template").With(h.theirFlags...).Env(variables...).OK().Stdout)
			require.NotEmpty(t, want)
			rendered := e.Bootstrap("render", "-e", "default", "--show-secrets").Env(append(variables, h.withheld...)...).OK()
			assert.Equal(t, want, secretsIn(t, rendered.Stdout))
		})
	}
}

func TestAConvertedPatchOrdersListsAsHelmfileDoes(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	const head = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: x}, spec: {template: {spec: "
	variables := append(smallHelmfile{files: map[string]string{
		"chart/templates/web.yaml": head + `{initContainers: [{name: item-a}, {name: item-b}],
  containers: [{name: item-c}, {name: item-d, env: [{name: item-e}]}]}}}}`,
		"helmfile.yaml": "releases: [{name: a, namespace: x, chart: ./chart, strategicMergePatches: [" + head +
			"{initContainers: [{name: item-new}], containers: [{name: item-d, env: [{name: item-more}]}]}}}}]}]",
	}}.write(t, e), e.PathWith("helmfile", "helm4", "kustomize"))
	e.WriteFile("bootstrap.yaml", e.Bootstrap("convert", ".").Env(variables...).OK().Stdout)

	items := regexp.MustCompile(`item-\w+`)
	want := items.FindAllString(e.Command(e.Tool("helmfile"), "template").Env(variables...).OK().Stdout, -1)
	require.Len(t, want, 7)
	assert.Equal(t, want, items.FindAllString(e.Bootstrap("render").OK().Stdout, -1))
}
