package redact

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func TestAPasswordInALongerTextIsFoundAlone(t *testing.T) {
	for _, format := range []string{
		"db:\n  password: @\n", "db:\n  password: @ # rotated\n", `{"clientSecret":"@","user":"app"}`, "api_key = '@'",
		"DB_PASS=@\nDB_USER=app", "Server=db;Pwd=@;Port=1", "<password>@</password>", "requirepass @\n",
		"https://host/?token=@&a=b", "host=db password=@ user=app", "{auth: @, a: b}",
	} {
		for _, password := range []string{"hunter2", "sesame", "a/B+c=="} {
			for _, at := range []level{inSecret, declared} {
				var secrets Redactor
				secrets.add(strings.Replace(format, "@", password, 1), at)
				assert.Equal(t, "cannot log in with "+Mask, secrets.String("cannot log in with "+password), format)
			}
		}
	}
	var secrets Redactor
	secrets.AddData("url: db://app:hunter2@db\npassword: open my sesame\ntoken_file: /run/token\nuser: keycloak")
	assert.Equal(t, Mask+", "+Mask+", /run/token keycloak", secrets.String("hunter2, open my sesame, /run/token keycloak"))
}

func TestOrdinaryTextInASecretIsNotMasked(t *testing.T) {
	const config = "server:\n  replicas: 3\n  labels:\n  - namespace\n  user: hunter2\n  level: 4\n  mode: shared-2\n"
	objects, err := object.Parse("test", fmt.Appendf(nil, `
{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {copy: %q}}, stringData: {config: %[1]q, all: whole-1}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {replicas: 3, args: ["mode: shared-2", whole-1]},
  status: {message: "user: hunter2"}}`, config))
	require.NoError(t, err)
	otherStep, err := object.Parse("test", []byte(`{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {level: 4}}`))
	require.NoError(t, err)
	var secrets Redactor
	secrets.Declare("first line\nmode: shared-2")
	secrets.AddSecrets(objects...)
	secrets.AddSecrets(otherStep...)
	secrets.AddData(config)
	for text, isMasked := range map[string]bool{
		"replicas: 3": false, "use --namespace or --create-namespace": false, "-namespace": false, "from server: no": false,
		"- namespace": true, `"a\n- namespace\n"`: true, "user: hunter2": true, "level: 4": true, config: true,
		"mode: shared-2": true, "whole-1": true,
	} {
		assert.Equal(t, isMasked, secrets.String(text) != text, text)
	}
}

func TestAPlainValueOfAChartIsMaskedOnlyWhereItStandsAlone(t *testing.T) {
	objects, err := object.Parse("test", []byte(
		`{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {args: "run -context nested"}}`,
	))
	require.NoError(t, err)
	var secrets Redactor
	secrets.AddInputs(map[string]any{"args": []any{"-context", "nested"}}, objects)
	assert.Equal(t, "--context, unnested, "+Mask, secrets.String("--context, unnested, nested"))
}
