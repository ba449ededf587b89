package terraform

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// written is the part of a converted file that these tests look at.
type written struct {
	Vars  map[string]map[string]any
	Steps []struct{ Release map[string]any }
}

// releaseWith converts one release, and returns its fields besides the usual ones as JSON, with each expr in place.
func releaseWith(t *testing.T, options Options, arguments string, files map[string]string) (string, *Conversion) {
	t.Helper()
	files["release.tf"] = "resource \"helm_release\" \"a\" {\nname = \"a\"\nchart = \"c\"\n" + arguments + "\n}"
	conversion := converted(t, options, files)
	assert.NotContains(
		t,
		strings.ToLower(fmt.Sprint(string(conversion.File), conversion.Warnings, conversion.Environment)),
		"canary",
	)
	var file written
	require.NoError(t, yaml.Unmarshal(conversion.File, &file))
	release := file.Steps[0].Release
	delete(release, "chart")
	delete(release, "namespace")
	var inline func(value any) any
	inline = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				value[key] = inline(item)
			}
		case []any:
			for i, item := range value {
				value[i] = inline(item)
			}
		case string:
			for name, variable := range file.Vars {
				if variable["env"] == nil {
					value = strings.ReplaceAll(value, "${var."+name+"}", fmt.Sprintf("<%v>", variable["expr"]))
				}
			}
			return value
		}
		return value
	}
	text, err := json.Marshal(inline(release))
	require.NoError(t, err)
	return string(text), conversion
}

const secretVariables = `
variable "pw" { sensitive = true }
variable "json" { sensitive = true }
variable "pin" {
  sensitive = true
  type      = number
}
variable "fallback" {
  sensitive = true
  default   = "canary-default"
}
variable "optional" {
  sensitive = true
  default   = ""
}
variable "keys" {
  sensitive = true
  type      = map(string)
}
locals { all = { name = "shop", pw = var.pw, on = false } }
`

const secretValues = `
pw   = "canary@/"
json = "{\"key\": \"canary-key\", \"on\": false}"
pin  = 918273
keys = { a = "canary-a" }
`

func TestWhatIsComputedFromASecretIsAnExpression(t *testing.T) {
	for arguments, want := range map[string]string{
		`values = [yamlencode({ url = "pg://u:${urlencode(var.pw)}@h", on = false })]`: `{values: ` +
			`{url: "pg://u:<urlencode(var.pw)>@h", "on": false}}`,
		`values = [jsonencode({ a = jsondecode(var.json)["key"], n = 2, pin = var.pin,
text = "${var.pin}-" })]`: `{values: ` +
			`{a: <jsondecode(var.json).key>, "n": 2, pin: <jsondecode(var.pin)>, text: <jsondecode(var.pin)>-}}`,
		`values = [yamlencode(merge(local.all, { size = length(local.all),
name = lookup(local.all, "name") }))]`: `{values: ` +
			`{name: shop, pw: "${var.pw}", "on": false, size: 3}}`,
		`values = ["a: ${jsonencode(var.pw)}\nb: '${var.pin}'\nc: no"]`: `{values: ` +
			`{a: <yamldecode(jsonencode(var.pw))>, b: <tostring(jsondecode(var.pin))>, c: false}}`,
		`values = [yamlencode(yamldecode("a: '${var.pw}'\nb: 1"))]`:             `{values: {a: "${var.pw}", b: 1}}`,
		`values = [yamlencode({ a = var.fallback, b = var.pw != "" ? 1 : 2 })]`: `{values: {a: "${var.fallback}", b: 1}}`,
		`values = [yamlencode({ a = var.optional != "" })]`:                     `{values: {a: '<(var.optional != "")>'}}`,
		`values = [yamlencode({ a = "${"$"}${var.pw}" })]`:                      `{values: {a: '<"${"$"}${var.pw}">'}}`,
		`values = [yamlencode({ users = { (var.pw) = 1 } })]`:                   `{values: {users: '<{(var.pw) = 1}>'}}`,
		`values = ["a: 1", var.json, "b: 2"]`: `{valuesFrom: [{value: {a: 1}}, {value: <yamldecode(var.json)>}], ` +
			`values: {b: 2}}`,
		`set = [{ name = "a", value = replace(var.pw, ",", "\\,") }]`: `{set: [{name: a, value: ` +
			`'<replace(replace(var.pw, ",", "\\,"), "/(?s)\\\\(.?)/", "$1")>'}]}`,
	} {
		for _, values := range []string{"", secretValues} {
			got, _ := releaseWith(
				t,
				Options{},
				arguments,
				map[string]string{"main.tf": secretVariables, "terraform.tfvars": values},
			)
			assert.YAMLEq(t, want, got, "%s with the values %q", arguments, values)
		}
	}
}

func TestOneSecretIsOneVariable(t *testing.T) {
	got, conversion := releaseWith(t, Options{Inputs: []string{"random_password.db.result=canary-1"}}, `
repository_password = "canary-2"
values        = [yamlencode({ a = random_password.db.result, b = module.m.key, c = sensitive("canary-2") })]
set_sensitive = [{ name = "d", value = random_password.db.result }, { name = "e", value = "canary-3" }]`,
		map[string]string{
			"main.tf":   "resource \"random_password\" \"db\" {}\nmodule \"m\" { source = \"./m\" }",
			"m/main.tf": "output \"key\" {\nvalue = \"canary-3\"\nsensitive = true\n}",
		})
	assert.YAMLEq(t, `
repositoryPassword: ${var.a_repositoryPassword}
setSensitive: [{name: d, value: "${var.a_d}"}, {name: e, value: "${var.a_e}"}]
values: {a: "${var.a_d}", b: "${var.a_e}", c: "${var.a_repositoryPassword}"}`, got)
	assert.Len(t, conversion.Environment, 3)
	assert.Contains(t, conversion.Environment, "A_D: random_password.db.result")
}

func TestASecretThatDecidesOnStructureIsSaidTo(t *testing.T) {
	const arguments = `
dynamic "set_sensitive" {
  for_each = var.keys
  content {
    name  = set_sensitive.key
    value = set_sensitive.value
  }
}`
	got, conversion := releaseWith(t, Options{}, arguments,
		map[string]string{"main.tf": secretVariables, "terraform.tfvars": secretValues})
	assert.YAMLEq(t, `setSensitive: [{name: a, value: <jsondecode(var.keys).a>}]`, got)
	assert.Contains(t, conversion.Warnings[0], "release.tf:6: what this gives depends on var.keys")
	assert.Equal(t, []string{"TF_VAR_keys: var.keys, as JSON with every attribute"}, conversion.Environment)
}

func TestASecretInJSONSyntax(t *testing.T) {
	conversion := converted(t, Options{}, map[string]string{"main.tf": secretVariables, "a.tf.json": `{"resource":
{"helm_release": {"a": {"name": "a", "chart": "c", "set": [{"name": "a", "value": "x${upper(var.pw)}"}]}}}}`})
	assert.Contains(t, string(conversion.File), "expr: upper(var.pw)")
}

func TestAFileThatIsToRunGetsEachSecretsValue(t *testing.T) {
	_, conversion := releaseWith(t, Options{ToRun: true}, `values = [yamlencode({ a = upper(var.pw), b = var.keys })]`,
		map[string]string{"main.tf": secretVariables, "terraform.tfvars": secretValues})
	assert.Equal(t, map[string]any{"a_a": "CANARY@/", "a_b": map[string]any{"a": "canary-a"}}, conversion.Secrets)
}

func TestLayersAreMergedOnlyWhereThatChangesNothing(t *testing.T) {
	got, _ := releaseWith(t, Options{}, `values = [file("a.yaml"), "m: null", "m: {b: 1}", "\"<<\": 2", file("a.yaml")]`,
		map[string]string{"a.yaml": "m: {a: 1}"})
	assert.YAMLEq(
		t,
		`{valuesFiles: [a.yaml], valuesFrom: [{value: {m: null}}, {value: {m: {b: 1}, "<<": 2}}, {file: a.yaml}]}`,
		got,
	)
}
