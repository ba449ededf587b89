package cmd

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const encrypted = `password: ENC[AES256_GCM,data:x]
sops: {mac: "ENC[AES256_GCM,data:y]"}`

// checkedFile is a file, and a pattern for each line of the mistakes in it and of what is not checked.
type checkedFile struct {
	name, file, flags   string
	mistakes, unchecked []string
}

func (r repository) validate(test checkedFile) {
	r.Helper()
	r.write("bootstrap.yaml", test.file)
	_, stderr := r.run(min(len(test.mistakes), 1), "validate "+test.flags)
	notes, mistakes, _ := strings.Cut(stderr, "error: ")
	for _, part := range []struct {
		text, prefix string
		want         []string
	}{{mistakes, "  bootstrap.yaml:", test.mistakes}, {notes, "Not checked: bootstrap.yaml:", test.unchecked}} {
		var lines []string
		for line := range strings.Lines(part.text) {
			if rest, found := strings.CutPrefix(line, part.prefix); found {
				lines = append(lines, strings.TrimSpace(rest))
			}
		}
		if assert.Len(r, lines, len(part.want), "%s:\n%s", test.name, stderr) {
			for i, pattern := range part.want {
				assert.Regexp(r, "^"+pattern, lines[i], test.name)
			}
		}
	}
}

func TestValidateFindsEveryMistakeOnce(t *testing.T) {
	r := newRepository(t, map[string]string{
		"chart/templates/a.yaml":  configMap("web", `a: {{ required "give a" .Values.a }}`),
		"asks/templates/a.yaml":   `{{ if not (.Capabilities.APIVersions.Has "a.example/v1") }}{{ fail "no CRD" }}{{ end }}`,
		"syntax/templates/a.yaml": "{{ end }}",
		"values/dev.yaml":         "a: b",
		"malformed.yaml":          "a: [${var.secret}",
	})
	for _, test := range []checkedFile{
		{
			name: "all environments",
			file: `vars: {a: {}}, environments: {dev: {vars: {a: b}}, eu: {}, us: {}}, steps: [
				{name: web, release: {chart: ./chart, values: {a: "${var.a}"},
					valuesFiles: ["values/${environment.name}.yaml"]}},
				{name: gone, release: {chart: ./gone,
					valuesFiles: [malformed.yaml]}}]`,
			mistakes: []string{
				`2: the variable a has no value.* \(in eu, us\)$`, `3: step web: .*values/eu.yaml.* \(in eu\)$`,
				`3: step web: .*values/us.yaml.* \(in us\)$`, `4: step gone: chart "./gone".* \(in dev, eu, us\)$`,
				`5: step gone: malformed.yaml:1: .* \(in dev, eu, us\)$`,
			},
		},
		{
			name: "one environment", flags: "-e eu --var b=x",
			file: `vars: {a: {}, b: {}}, environments: {dev: {vars: {a: b, b: c}}, eu: {}, us: {}}, steps: [
				{name: web, release: {chart: ./chart, values: {a: "${var.a}", b: "${var.b}"}}}]`,
			mistakes: []string{`2: the variable a has no value.* \(in eu\)$`},
		},
		{
			name: "the file's structure does not hide its inputs",
			file: `steps: [
				{name: a, dependsOn: [b], release: {chart: ./chart, name: web, values: {a: b}}},
				{name: b, dependsOn: [a], release: {chart: ./chart, name: web, values: {a: b}}},
				{name: c, release: {chart: ./chart, values: {a: "${var.none}"}}},
				{name: d, when: "1 +", run: {command: [./none]}},
				{name: e, dependsOn: [d, z], manifests: {
					paths: [none.yaml],
					objects: [{kind: Pod}]}},
				{name: f, run: {command: [./none]}},
				{name: f, release: {chart: ./chart}},
				{name: g, terraform: {dir: none}}]`,
			mistakes: []string{
				"2: the steps wait for each other", "3: the steps a and b both install", "4: .*var.none. is not declared",
				"5: when: ", `6: step e: .*there is no step "z"`, "7: step e: .*none.yaml", `8: step e: objects\[0\]`,
				"9: step f: .*cannot run ./none", "10: step f: name: an earlier step", "11: step g: .*none",
			},
		},
		{
			name: "charts are rendered, and see the CRDs of earlier steps",
			file: `steps: [{name: crds, manifests: {objects: [` + crd("Wide", "Cluster") + `]}},
				{name: web, release: {chart: ./chart}},
				{name: after, dependsOn: [crds], release: {chart: ./asks}},
				{name: beside, release: {chart: ./asks}},
				{name: script, run: {command: [sh]}},
				{name: doubtful, dependsOn: [script], release: {chart: ./asks}},
				{name: off, enabled: false, release: {chart: ./gone}}]`,
			mistakes:  []string{"2: step web: .*give a", "4: step beside: .*no CRD"},
			unchecked: []string{"6: step doubtful: its objects: it needs what the steps before it install"},
		},
		{
			name: "a secret does not hide the mistakes beside it",
			file: `vars: {secret: {sensitive: true}}, steps: [
				{name: web, release: {chart: ./chart, valuesFrom: [{file: malformed.yaml, substitute: true}]}},
				{name: syntax, release: {chart: ./syntax, values: {a: "${var.secret}"}}}]`,
			mistakes:  []string{"2: step web: malformed.yaml:1", "3: step syntax: .*parse error"},
			unchecked: []string{"1: the variable secret"},
		},
		{
			name: "what refers to a file that cannot be read is no mistake",
			file: `vars: {a: {}}, include: [none.yaml],
				environments: {dev: {vars: {a: b}}, eu: {varFiles: [none.yaml]}}, steps: [
				{name: web, dependsOn: [included], release: {chart: ./chart, values: {a: "${var.a}"}}}]`,
			mistakes:  []string{`1: include: .* \(in dev, eu\)`, `2: reading variables: .* \(in eu\)`},
			unchecked: []string{"1: the variable a: .*varFiles", "3: .*the step included", "3: step web: its objects"},
		},
		{
			name: "a variable for --var, wherever it stands",
			file: `vars: {x: {}}, namespace: "${var.x}", environments: {dev: {context: "${var.x}"}}, steps: [
				{name: a, when: var.x == "a", release: {chart: ./chart}},
				{name: b, forEach: var.x, release: {chart: ./chart}},
				{name: c, dependsOn: [a, b-one, "${var.x}"], labels: {a: "${var.x}"},
					release: {chart: ./chart, values: {a: "${step.a.id}"}}},
				{name: d, absent: true, release: {namespace: "${var.x}"}},
				{name: e, release: {chart: "${var.x}"}},
				{name: f, manifests: {objects: ["${var.x}", ` + manifest("v1", "Secret", "name: f", `data: "${var.x}"`) + `]}}]`,
			unchecked: []string{
				"1: the variable x: it needs a value from --var", "2: what this when guards", "3: the steps of this forEach",
				"4: step c: its objects", "5: step c: .*the step a", "6: step d: what it removes", "7: step e: its objects",
				"8: step f: its objects",
			},
		},
		{
			name: "a step without a usable name is left out",
			file: `steps: [{name: a, forEach: [x], run: {command: [sh], outputs: true}},
				{name: a, run: {command: [sh]}},
				{name: Bad, manifests: {paths: [none.yaml]}},
				{name: c, dependsOn: [a, Bad], manifests: {objects: [{kind: Pod, spec: "${step.a-x.id}"}]}}]`,
			mistakes: []string{"2: step a: name: an earlier step", "3: step Bad: name", `4: step c: objects\[0\]`},
		},
		{name: "a file that was cut off", mistakes: []string{"1: the file has no steps"}},
	} {
		r.validate(test)
	}
}

func TestValidateDownloadsDecryptsAndRunsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("it has asked for %s", request.URL)
	}))
	defer server.Close()
	const script = "#!/bin/sh\necho >>ran"
	r := newRepository(t, map[string]string{
		"chart/templates/a.yaml":       configMap("web", ""),
		"schema/templates/a.yaml":      configMap("web", ""),
		"schema/values.schema.json":    `{"$ref": "` + server.URL + `/schema.json"}`,
		"kustomize/kustomization.yaml": "resources: [" + server.URL + "/a.yaml]",
		"encrypted.yaml":               encrypted,
		"bin/sops":                     script,
		"bin/program":                  script,
	})
	bin, err := filepath.Abs("bin")
	require.NoError(t, err)
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	r.validate(checkedFile{
		file: strings.NewReplacer("URL", server.URL, "HOST", server.Listener.Addr().String()).Replace(
			`environments: {dev: {varFiles: [encrypted.yaml]}}, vars: {password: {},
			command: {command: [program]},
			env: {env: NO_SUCH_VARIABLE},
			file: {file: none.txt, sensitive: true}},
			repositories: {private: {url: "URL", password: "${var.env}"}}, steps: [
			{name: a, release: {chart: ./chart, values: {a: "${var.password} ${var.command} ${var.file}"}}},
			{name: b, release: {chart: private/web, valuesFiles: [encrypted.yaml,
				"URL/values.yaml"], valuesFrom: [
				{command: [program]}]}},
			{name: c, release: {chart: "oci://HOST/web", plainHTTP: true}},
			{name: d, release: {chart: ./schema}},
			{name: e, release: {chart: ./chart, postrender: {binaryPath: program}}},
			{name: f, manifests: {paths: [kustomize,
				"URL/a.yaml"]}},
			{name: g, olm: {source: "URL"}},
			{name: h, run: {command: [no-such-program], unless: [program]}}]`),
		unchecked: []string{
			"1: the variable password: it needs to decrypt", "2: the variable command: it needs to run program",
			`3: the variable env: it needs \$NO_SUCH_VARIABLE`, "4: the variable file: it needs the file",
			"6: step a: its objects", "7: step b: chart .*the network", "7: step b: .*to decrypt", "8: step b: .*the network",
			"9: step b: .*to run program", "10: step c: .*the network", "11: step d: .*values.schema.json",
			"12: step e: .*post-renderer", "13: step f: .*to download", "14: step f: .*the network",
			"15: step g: .*the network", "16: step h: .*no-such-program",
		},
	})
	assert.NoFileExists(t, "ran")
}

func TestValidatePrintsAReport(t *testing.T) {
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `vars: {chart: {}}, steps: [
			{name: fine, release: {chart: ./chart}}, {name: other, release: {chart: "${var.chart}"}}]`,
		"chart/templates/a.yaml": configMap("web", ""),
	})
	for _, test := range []struct {
		flags    string
		exitCode int
		want     map[string]report.Action
	}{
		{"", 0, map[string]report.Action{"fine": report.Unchanged, "other": report.Skipped, "": report.Skipped}},
		{"--var chart=./gone", 1, map[string]report.Action{"fine": report.Unchanged, "other": report.Failed}},
		{"-e none", 1, map[string]report.Action{}},
	} {
		stdout, _ := r.run(test.exitCode, "validate -o json "+test.flags)
		var printed report.Report
		require.NoError(t, json.Unmarshal([]byte(stdout), &printed))
		actions := map[string]report.Action{}
		for _, step := range printed.Steps {
			actions[step.Name] = step.Action
		}
		assert.Equal(t, test.want, actions, test.flags)
		assert.Equal(t, test.exitCode == 1, printed.Error != "", test.flags)
	}
}

func TestTheExamplesValidate(t *testing.T) {
	for _, folder := range []string{"../../examples", "../../examples/platform", "../../examples/olm-v1"} {
		_, stderr := repository{t}.run(0, "validate -f "+folder)
		assert.Contains(t, stderr, "No mistakes found")
	}
}
