package workflow

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// open returns a workflow without a cluster, for a file whose text begins at line 4.
func open(t *testing.T, text string, options Options) (*Workflow, error) {
	t.Helper()
	file, err := spec.Read("f", strings.NewReader("apiVersion: bootstrap/v1\nkind: Bootstrap\nname: platform\n"+text))
	require.NoError(t, err)
	file.Dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(file.Dir, "value.txt"), []byte("from-file\n"), 0o600))
	session := &Session{
		Runner: &engine.Runner{Secrets: &redact.Redactor{}}, Report: &report.Report{}, Printer: &ui.Printer{},
		charts: charts.NewFinder(),
	}
	return session.OfFile(t.Context(), file, options)
}

func prepared(t *testing.T, text string, options Options) ([]*step, error) {
	t.Helper()
	w, err := open(t, text, options)
	if err != nil {
		return nil, err
	}
	return w.steps, w.prepare(t.Context())
}

func TestAStepGetsWhatTheFileGives(t *testing.T) {
	w, err := open(t, `
namespace: ${var.space}
vars: {space: {default: shop}, history: {default: 2}}
steps:
- name: web
  release:
    valuesFiles: ["${var.space}.yaml", "https://example.invalid/v.yaml"]
    maxHistory: ${var.history}`, Options{})
	require.NoError(t, err)
	require.NoError(t, w.prepare(t.Context()))
	assert.Equal(t, &spec.Release{
		Name: "web", Namespace: "shop", MaxHistory: 2, ResetValues: true, RenderSubchartNotes: new(true),
		ValuesFiles: []string{filepath.Join(w.factory.Dir, "shop.yaml"), "https://example.invalid/v.yaml"},
	}, w.steps[0].prepared.Spec.Release)
	assert.Equal(t, &spec.Release{ValuesFiles: []string{"${var.space}.yaml", "https://example.invalid/v.yaml"}},
		w.steps[0].Release, "the file stays as it was")
}

func TestVariables(t *testing.T) {
	t.Setenv("FULL", "3")
	t.Setenv("EMPTY", "")
	for _, c := range []struct {
		declared    string
		given, want any
	}{
		{declared: "{env: FULL}", want: "3"},
		{declared: "{env: FULL, default: 1}", want: json.Number("3")},
		{declared: "{env: EMPTY, default: 1}", want: json.Number("1")},
		{declared: "{env: FULL}", given: "flag", want: "flag"},
		{declared: "{file: value.txt}", want: "from-file"},
		{declared: "{file: absent.txt, default: d}", want: "d"},
		{declared: "{default: true}", given: "no", want: false},
		{declared: "{default: []}", given: "[a]", want: []any{"a"}},
		{declared: "{default: 'x-${var.other}'}", want: "x-o"},
	} {
		options := Options{}
		if c.given != nil {
			options.Variables.Values = map[string]any{"v": c.given}
		}
		all, err := prepared(
			t,
			"vars: {other: {default: o}, unused: {}, v: "+c.declared+"}\nsteps: [{name: a, release: {values: {v: '${var.v}'}}}]",
			options,
		)
		require.NoError(t, err, c.declared)
		assert.Equal(t, c.want, all[0].prepared.Spec.Release.Values["v"], c.declared)
	}
}

func TestMistakesThatShowWithTheVariables(t *testing.T) {
	const uses = "\nsteps: [{name: a, release: {maxHistory: '${var.v}'}}]"
	for _, c := range []struct{ text, given, want string }{
		{
			text: "vars: {v: {description: how many}}" + uses,
			want: "f:5: the variable v (how many) has no value: use --var v=VALUE or --var-file",
		},
		{text: "vars: {v: {default: '${var.v}'}}" + uses, want: "f:4: the variable v depends on itself"},
		{
			text: "vars: {v: {default: 1}}" + uses, given: "many",
			want: "f:5: the variable v must be a number, as its default is",
		},
		{
			text: "vars: {v: {}}" + uses, given: strings.Repeat("secret", 10),
			want: "f:5: maxHistory must be a whole number, not a long text",
		},
		{text: "vars: {v: {}}" + uses, given: "-1", want: "f:5: step a: release.maxHistory: must not be negative, and is -1"},
		{text: "vars: {w: {}}", given: "1", want: `the file declares no variable "v"; did you mean "w"?`},
		{text: "vars: {v: {}}\nnamespace: ${var.v}", given: "A", want: `f:5: namespace: "A" is not a DNS label`},
		{text: "requireCluster: {}", want: "f:4: requireCluster is empty, and would let any cluster pass"},
		{
			text: "vars: {v: {default: ''}}\nrequireCluster: {uid: a, context: '${var.v}'}",
			want: "f:5: requireCluster.context: ${var.v} is empty, and would let any cluster pass",
		},
		{
			text: "vars: {v: {default: {}}}\nrequireCluster: ${var.v}",
			want: "f:5: requireCluster is empty, and would let any cluster pass",
		},
		{
			text: "vars: {v: {}}\nsteps:\n- {name: a, release: {}}\n- {name: b, release: {name: '${var.v}'}}", given: "a",
			want: "f:7: the steps a and b both install release/default/a",
		},
		{
			text: "vars: {v: {}}\nsteps:\n- {name: a, enabled: '${var.v}', olm: {}}\n" +
				"- {name: b, release: {chart: '${step.a.id}'}}", given: "off",
			want: "f:7: ${step.a.id}: the step a is disabled",
		},
	} {
		options := Options{}
		if c.given != "" {
			options.Variables.Values = map[string]any{"v": c.given}
		}
		_, err := prepared(t, c.text, options)
		assert.EqualError(t, err, c.want)
	}
}

func TestWhatCanBeDoneBeforeAnOutputIsKnown(t *testing.T) {
	type can struct{ identify, record, load bool }
	for step, want := range map[string]can{
		"release: {values: {a: OUTPUT}}":                              {true, true, true},
		"release: {}, waitFor: [{object: cm/a, namespace: OUTPUT}]":   {true, true, true},
		"release: {}, enabled: OUTPUT":                                {true, false, true},
		"release: {version: OUTPUT}":                                  {true, true, false},
		"release: {namespace: OUTPUT}":                                {},
		"operator: {package: OUTPUT}":                                 {},
		"manifests: {objects: [{metadata: {name: OUTPUT}}]}":          {true, true, true},
		"terraform: {dir: a, vars: {namespace: OUTPUT}}, wait: false": {true, true, false},
	} {
		all, err := prepared(
			t,
			"steps: [{name: a, tiller: {}}, {name: b, "+strings.ReplaceAll(
				step,
				"OUTPUT",
				"'${step.a.version}'",
			)+"}]",
			Options{},
		)
		require.NoError(t, err, step)
		early := all[1].prepared
		assert.Equal(t, want, can{isIdentified(early), canRecord(early), canLoad(early)}, step)
	}
}

func TestWhatReferencesPutIntoAllStepsHasALimit(t *testing.T) {
	text := "vars: {big: {}}\nsteps:\n"
	for _, name := range strings.Fields("a b c d e") {
		text += "- {name: " + name + ", release: {chart: ./chart, values: {a: '${var.big}'}}}\n"
	}
	var options Options
	options.Variables.Values = map[string]any{"big": strings.Repeat("x", maxInserted/3)}
	_, err := prepared(t, text, options)
	assert.EqualError(t, err, "f:8: what references put into all steps passes the limit of 64 MiB")
}
