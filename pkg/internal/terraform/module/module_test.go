package module

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

func load(t *testing.T, files map[string]string) (*Module, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return Load(dir)
}

func TestLoadReadsWhatTerraformWould(t *testing.T) {
	module, err := load(t, map[string]string{
		"a_override.tf": `variable "plain" { default = "overridden" }`,
		"main.tf":       `variable "plain" { default = "first" }`,
		"more.tf.json":  `{"variable": {"json": {}}}`,
		"twin.tf":       `variable "replaced" {}`,
		"twin.tofu":     `variable "tofu" {}`,
		".hidden.tf":    "{",
		"main.tf.bak":   "{",
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"json", "plain", "tofu"}, slices.Sorted(maps.Keys(module.Variables)))
	value, err := module.Variables["plain"].Resolve(nil)
	require.NoError(t, err)
	assert.Equal(t, cty.StringVal("overridden"), value)
}

func TestLoadRefuses(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"holds no .tf file":                     {"terraform.tfvars": ""},
		"main.tf:2: Unclosed":                   {"main.tf": "\nlocals {\n"},
		"main.tf:1: Variables not allowed":      {"main.tf": `variable "a" { default = var.b }`},
		"main.tf:1: Invalid type specification": {"main.tf": `variable "a" { type = text }`},
	} {
		_, err := load(t, files)
		assert.ErrorContains(t, err, want)
	}
}

func TestLaterValuesWin(t *testing.T) {
	t.Setenv("TF_VAR_a", "environment")
	t.Setenv("TF_VAR_b", "environment")
	module, err := load(t, map[string]string{
		"main.tf.json":       `{"variable": {"a": {}, "b": {}, "c": {}, "d": {}, "e": {}}}`,
		"terraform.tfvars":   "b = \"tfvars\"\nc = \"tfvars\"\nundeclared = 1",
		"a.auto.tfvars.json": `{"c": "auto", "d": "auto"}`,
		"given.tfvars":       `e = "file"`,
	})
	require.NoError(t, err)
	values, err := module.Values(
		[]Assignment{{Name: "d", Text: "flag"}, {Name: "e", Text: "flag"}, {File: filepath.Join(module.Dir, "given.tfvars")}},
	)
	require.NoError(t, err)
	for name, want := range map[string]string{"a": "environment", "b": "tfvars", "c": "auto", "d": "flag", "e": "file"} {
		assert.Equal(t, cty.StringVal(want), values[name], name)
	}
	_, err = module.Values([]Assignment{{Name: "f"}})
	assert.ErrorContains(t, err, `declares no variable "f"`)
}

func TestTextBecomesTheDeclaredType(t *testing.T) {
	for _, c := range []struct{ declared, text, want string }{
		{"", "[1]", `"[1]"`},
		{"type = number", "1", "1"},
		{`type = "list"`, `["a"]`, `["a"]`},
		{"type = set(string)", "[2, 1, 2]", `["1", "2"]`},
		{"type = object({ a = optional(bool, true) })", "{}", `{"a": true}`},
		{"type = list(string)\nnullable = false\ndefault = []", "null", "[]"},
	} {
		module, err := load(t, map[string]string{"main.tf": "variable \"v\" {\n" + c.declared + "\n}"})
		require.NoError(t, err, c.declared)
		values, err := module.Values([]Assignment{{Name: "v", Text: c.text}})
		require.NoError(t, err, c.declared)
		value, err := module.Variables["v"].Resolve(new(values["v"]))
		require.NoError(t, err, c.declared)
		found, err := ctyjson.Marshal(value, value.Type())
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(found), c.declared)
	}
}
