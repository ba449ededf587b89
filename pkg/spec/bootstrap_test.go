package spec

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/mutate"
)

const head = "apiVersion: bootstrap/v1\nkind: Bootstrap\nname: test\n"

const sample = head + `x-common: &common {chart: ./chart, atomic: yes, version: 2}
vars: {replicas: {default: 2}, tier: {}}
steps:
  - name: web
    timeout: 90
    release:
      <<: *common
      version: 1.10
      maxHistory: ${var.replicas}
      description: |
        grüß
        dich
      values: {id: 123456789012345678901, tag: 1.10, flag: off, text: "off", mode: 0755, tier: "${var.tier}"}
  - name: olm
    olm:
`

func read(text string) (*Bootstrap, error) { return Read("f.yaml", strings.NewReader(text)) }

func asJSON(t *testing.T, file *Bootstrap) string {
	t.Helper()
	data, err := json.Marshal(file)
	require.NoError(t, err)
	return string(data)
}

func TestReadKeepsWhatWasWritten(t *testing.T) {
	file, err := read(sample)
	require.NoError(t, err)
	release := file.Steps[0].Release
	assert.Equal(t, Duration(90*time.Second), *file.Steps[0].Timeout)
	assert.Equal(t, []any{"./chart", true, "1.10"}, []any{release.Chart, release.Atomic, release.Version})
	assert.Equal(t, map[string]any{
		"id":   json.Number("123456789012345678901"),
		"tag":  json.Number("1.10"),
		"flag": false,
		"text": "off",
		"mode": json.Number("493"),
		"tier": "${var.tier}",
	}, release.Values)
	assert.Equal(t, "olm", file.Steps[1].Type())
}

func TestReadInEveryEncoding(t *testing.T) {
	plain, err := read(sample)
	require.NoError(t, err)
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, err := unicode.UTF16(order, mark).NewEncoder().String(windows)
		require.NoError(t, err)
		return text
	}
	indented, err := json.MarshalIndent(plain, "", "\t")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF": windows, "BOM": "\ufeff" + sample, "separators": "---\n" + sample + "---\n",
		"JSON with tabs": string(indented),
		"PowerShell":     utf16(unicode.LittleEndian, unicode.UseBOM), "big-endian": utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		file, err := read(text)
		require.NoError(t, err, name)
		assert.Equal(t, asJSON(t, plain), asJSON(t, file), name)
	}
}

func TestReadJSONEscapes(t *testing.T) {
	file, err := read(
		`{"apiVersion": "bootstrap\/v1", "kind": "Bootstrap", "name": "a", "vars": {"v": {"default": "\ud83d\ude00 \\/"}}}`,
	)
	require.NoError(t, err)
	assert.Equal(t, "\U0001F600 \\/", file.Vars["v"].Default)
}

func TestReadReportsEveryMistakeAtOnce(t *testing.T) {
	_, err := read(head + `steps:
  - name: a
    dependsOn: [c]
    release: {chart: x, create_namespace: true, repo: y}
  - name: a
    wait: maybe
    wait: true
    tiller: {replicas: -1}
  - name: c
    dependsOn: [dd]
    release: {chart: "${var.chrat}", values: {x: "${step.d.id}"}}
  - name: d
    dependsOn: [c]
    olm: {}
    tiller: {}
vars: {chart: {env: A, file: b}}
`)
	assert.Equal(t, `f.yaml:7: unknown field "create_namespace"; did you mean "createNamespace"?
f.yaml:7: unknown field "repo"; did you mean "repository"?
f.yaml:8: step a: name: an earlier step has this name too
f.yaml:9: wait must be true or false, not "maybe"
f.yaml:10: the key "wait" is there already, in line 9
f.yaml:11: step a: tiller.replicas: must not be negative, and is -1
f.yaml:13: step c: dependsOn[0]: there is no step "dd"; did you mean "d"?
f.yaml:13: the steps wait for each other: c -> d -> c
f.yaml:14: ${var.chrat} is not declared under vars; did you mean "chart"?
f.yaml:15: step d: a step needs waitFor or exactly one of tiller, release, olm, operator, terraform, manifests, `+
		`run, and this has 2
f.yaml:19: vars.chart: can have only one of env, file and command`, err.Error())
}

func TestReadRefuses(t *testing.T) {
	bomb := "x-0: &0 [a]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("x-%d: &%[1]d [*%d, *%[2]d, *%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"":                                      "a bootstrap file begins with",
		"apiVersion: v1\nkind: Pod\nspec: {}":   "f.yaml:1: a bootstrap file begins with",
		head + "steps:\n\t- name: a":            "f.yaml:5:",
		head + "---\n" + head:                   "f.yaml:4: a second YAML document",
		head + "steps: [olm: {}]":               "f.yaml:4: name: is required",
		head + "steps: {a: b}":                  "steps must be a list, not a map",
		head + "namespace: caf\xe9":             "f.yaml:4: the text is neither UTF-8 nor UTF-16",
		head + "vars: {a: {}}\nsteps: ${var.a}": "cannot be a reference",
		head + "namespace: ${step.a.b}":         "only a step can use",
		head + bomb:                             "with its anchors expanded",
		head + "x-a: &a [*a]":                   "refers to itself",
		head + "x-a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200): "nested more than 100 deep",
		head + strings.Repeat("# padding\n", 500_000):                        "larger than the limit of 4 MiB",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnyTextSurvivesWritingAndReading(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{
		"yes",
		"1.10",
		"null",
		"~",
		": ",
		" #",
		"\n",
		`"`,
		"'",
		"- ",
		"{",
		"*a",
		"é",
		"${HOME}",
		"$",
		"---",
		" ",
		"0x1F",
		"1e3",
	}
	text := func() (built string) {
		for range 1 + random.IntN(4) {
			built += pieces[random.IntN(len(pieces))]
		}
		return "k" + built
	}
	for range 300 {
		file := &Bootstrap{APIVersion: APIVersion, Kind: Kind, Name: "test", Steps: []Step{{Name: "a", Release: &Release{
			Chart: text(), Version: text()[1:], Values: map[string]any{text(): []any{text()[1:], map[string]any{text(): true}}},
		}}}}
		written, err := yaml.Marshal(file)
		require.NoError(t, err)
		again, err := read(string(written))
		require.NoError(t, err, "%s", written)
		require.JSONEq(t, asJSON(t, file), asJSON(t, again))
	}
}

func TestDamagedFilesAreRefusedWithTheirName(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const marks = "&*<:-[]{}!\"|\n\t $~"
	for range 2000 {
		damaged := []byte(sample)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = marks[random.IntN(len(marks))]
		}
		if _, err := read(string(damaged)); err != nil {
			require.Regexp(t, `^f\.yaml:\d+: `, err.Error(), "%s", damaged)
		}
	}
}

func FuzzRead(f *testing.F) {
	mutate.Seed(f, sample)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := read(text)
		if err != nil {
			require.Contains(t, err.Error(), "f.yaml")
			return
		}
		require.NoError(t, file.Validate())
		require.NotEmpty(t, asJSON(t, file))
	})
}
