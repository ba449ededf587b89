package terraform

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/expression"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
)

func withSensitiveVariable(t *testing.T, kind, given string) *Conversion {
	t.Helper()
	t.Setenv("TF_VAR_s", given)
	_, conversion := releaseWith(t, Options{}, "values = [yamlencode({ v = var.s })]",
		map[string]string{"main.tf": "variable \"s\" {\nsensitive = true\ntype = " + kind + "\n}"})
	return conversion
}

func TestTheFileReadsATFVarAsTerraformDoes(t *testing.T) {
	for _, c := range []struct{ kind, given, want string }{
		{`object({a = string, b = optional(string, "x"), c = optional(number)})`, `{"a": "1"}`, `{a: "1", b: x, c: null}`},
		{`object({b = optional(string, "x"), c = optional(bool, true)})`, `{"b": "", "c": null}`, `{b: "", c: true}`},
		{`object({db = optional(object({port = optional(number, 1)}), {})})`, `{}`, `{db: {port: 1}}`},
		{`map(list(object({a = optional(number, 1)})))`, `{"k": [{}, null], "l": null}`, `{k: [{a: 1}, null], l: null}`},
		{`tuple([string, object({a = optional(number, 1)})])`, `[1, {}]`, `["1", {a: 1}]`},
		{`map(string)`, `{ a = "x", b = 2 }`, `{a: x, b: "2"}`},
		{`set(string)`, `["b", "a", "b", 1]`, `["1", a, b]`},
		{`object({port = number})`, `{"port": "80", "other": 1}`, `{port: 80}`},
		{`bool`, `1`, `true`},
	} {
		var file written
		require.NoError(t, yaml.Unmarshal(withSensitiveVariable(t, c.kind, c.given).File, &file))
		assert.Equal(t, fields{"v": "${var.s_value}"}, file.Steps[0].Release["values"], c.kind)
		var evaluator expression.Evaluator
		got, err := evaluator.Evaluate(t.Context(), fmt.Sprint(file.Vars["s_value"]["expr"]), ".",
			func(reference.Reference) (reference.Value, error) { return reference.Value{Data: c.given}, nil },
			&redact.Redactor{})
		require.NoError(t, err, c.kind)
		text, err := json.Marshal(got.Data)
		require.NoError(t, err)
		assert.YAMLEq(t, c.want, string(text), c.kind)
	}
}

func TestTheDefaultOfAnOptionalPasswordIsNotWritten(t *testing.T) {
	conversion := withSensitiveVariable(t, `object({password = optional(string, "canary")})`, "{}")
	assert.Contains(t, strings.Join(conversion.Warnings, "\n"), "main.tf:3: the default of password may be a secret")
}
