package terraform

import (
	"encoding/json"
	"encoding/pem"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASecretThatHasLostItsMarkIsNotWritten(t *testing.T) {
	state := filepath.Join(folder(t, map[string]string{"state.json": `{"format_version": "1.0", "values": {"root_module": {
"resources": [
  {"address": "terraform_data.d", "values": {"output": {"text": "u:canary@/", "pin": 918273, "digits": "918273",
    "item": "canary-a", "encoded": "dTpjYW5hcnlALw==", "plain": "shop", "made": "u:canary-made"}}},
  {"address": "random_password.p", "values": {"result": "canary-made"},
    "sensitive_values": {"result": true}}]}}}`}), "state.json")
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: []byte(strings.Repeat("key", 16))}))
	for _, c := range []struct{ value, want, warning string }{
		{"terraform_data.d.output.text", "u:${var.pw}", "release.tf:1: release.values.v of helm_release.a has the value"},
		{"terraform_data.d.output.pin", "<jsondecode(var.pin)>", "has the value of var.pin"},
		{"terraform_data.d.output.digits", "<tostring(jsondecode(var.pin))>", "has the value of var.pin"},
		{"terraform_data.d.output.item", "<jsondecode(var.keys).a>", "has the value of var.keys.a"},
		{"terraform_data.d.output.encoded", "${var.a_v}", "the text of release.values.v of helm_release.a is not written"},
		{"terraform_data.d.output.made", "${var.a_v}", ""},
		{"terraform_data.d.output.plain", "shop", ""},
		{`"x-${var.unmarked}"`, "x-${var.a_s}", "has the value of set_sensitive s of helm_release.a"},
		{"upper(var.unmarked)", "${var.a_v}", "is not written"},
		{`"pg://u:canary9@h"`, "pg://u:${var.a_v}@h", "the password of the URL in release.values.v"},
		{`file("tls.key")`, `<file("tls.key")>`, ""},
		{`chomp(file("tls.key"))`, `<trimspace(file("tls.key"))>`, ""},
		{`filebase64("tls.key")`, `<filebase64("tls.key")>`, ""},
		{`jsonencode(file("tls.key"))`, "${var.a_v}", "is not written"},
		{`"postgres"`, "postgres", ""},
	} {
		got, conversion := releaseWith(t, Options{State: state}, `values = [yamlencode({ v = `+c.value+` })]
set_sensitive = [{ name = "s", value = var.unmarked }, { name = "weak", value = "postgres" }]`, map[string]string{
			"main.tf": secretVariables + `variable "unmarked" {}
resource "terraform_data" "d" { input = [var.pw, var.pin, var.keys] }`,
			"terraform.tfvars": secretValues + `unmarked = "Canary-unmarked"`, "tls.key": key,
		})
		var release struct{ Values struct{ V string } }
		require.NoError(t, json.Unmarshal([]byte(got), &release))
		assert.Equal(t, c.want, release.Values.V, c.value)
		assert.NotContains(t, string(conversion.File), "a2V5", c.value)
		assert.Equal(t, c.warning == "", len(conversion.Warnings) == 0, c.value)
		assert.Contains(t, strings.Join(conversion.Warnings, "\n"), c.warning, c.value)
	}
}
