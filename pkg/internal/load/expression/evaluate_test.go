package expression

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
)

func lookup(ref reference.Reference) (reference.Value, error) {
	value, err := whole(ref)
	keys, found := ref.Keys, true
	if ref.Root == reference.Variable {
		keys = keys[1:]
	}
	if value.Data != nil {
		value.Data, found = reference.Descend(value.Data, keys)
	}
	if !found {
		return value, reference.NoValue("%s has no such key", ref)
	}
	return value, err
}

func whole(ref reference.Reference) (reference.Value, error) {
	switch {
	case ref.Root == reference.Output:
		return reference.Value{Unknown: true, After: []string{ref.Step}}, nil
	case ref.Root == reference.Environment:
		return reference.Value{Data: map[string]any{"name": "prod"}}, nil
	case ref.Root != reference.Variable:
		return reference.Value{Undefined: true}, nil
	case ref.Keys[0] == "broken":
		return reference.Value{}, errors.New("its command has failed")
	case ref.Keys[0] == "db":
		return reference.Value{Data: map[string]any{
			"host": "pg", "password": reference.Secret{Data: "hunter22"}, "id": json.Number("12345678901234567890"),
		}}, nil
	default:
		return reference.Value{}, reference.NoValue("%s has no value", ref.Keys[0])
	}
}

func evaluate(t *testing.T, text string) (reference.Value, error) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "a.yaml"), []byte("a: [1]"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "sops.yaml"), []byte("sops: {mac: 'ENC[AES256_GCM,x]'}"), 0o600))
	return new(Evaluator).Evaluate(t.Context(), text, dir, lookup, &redact.Redactor{})
}

func TestValues(t *testing.T) {
	for text, want := range map[string]any{
		`environment.name == "prod" ? 3 : 1`:                              json.Number("3"),
		`environment.name == "prod" ? 3 : var.broken`:                     json.Number("3"),
		`environment.name != "prod" ? step.a.b : 0.1`:                     json.Number("0.1"),
		`try(var.missing, var.db.port, "none")`:                           "none",
		`[for key in ["id"] : var.db[key]]`:                               []any{json.Number("12345678901234567890")},
		`[for x in [1] : try(var.db.port, var.db.host)]`:                  []any{"pg"},
		`"${var.db.host}:${format("%03d", 5)}"`:                           "pg:005",
		`yamldecode(file("a.yaml"))`:                                      map[string]any{"a": []any{json.Number("1")}},
		`true ? {on = false, n = "x"} : {}`:                               map[string]any{"on": false, "n": "x"},
		`false ? [] : (true ? null : 1)`:                                  nil,
		`["true" == true, 3 != "3", "a" == 1, null == "a", [1] == [1]]`:   []any{true, false, false, false, true},
		`[var.db.host, keys(var.db)[1], var.db.host]`:                     []any{"pg", "id", "pg"},
		`deepmerge({a = {b = 1}}, null, {a = {c = var.db.password}}).a.c`: reference.Secret{Data: "hunter22"},
		`toset(["b", "a"])`:                                               []any{"a", "b"},
		`join("-", ["a", "b"])`:                                           "a-b",
		"[\n1,\n]":                                                        []any{json.Number("1")},
		`upper(var.db.password)`:                                          reference.Secret{Data: "HUNTER22"},
		`join(":", [var.db.host, var.db.password])`:                       reference.Secret{Data: "pg:hunter22"},
		`format("%s!", var.db.password)`:                                  reference.Secret{Data: "hunter22!"},
		`merge({a = var.db.password}, {b = "c"})`: map[string]any{
			"a": reference.Secret{Data: "hunter22"}, "b": "c",
		},
		`sensitive(["a"])`:                          []any{reference.Secret{Data: "a"}},
		`nonsensitive(length(var.db.password) > 3)`: true,
	} {
		value, err := evaluate(t, text)
		require.NoError(t, err, text)
		assert.Equal(t, reference.Value{Data: want}, value, text)
	}
}

func TestAnOutputThatIsNotKnownMakesTheValueWait(t *testing.T) {
	for _, text := range []string{`upper(step.db.host)`, `{a = step.db.host}`, `try(step["db"].host, "x")`} {
		value, err := evaluate(t, text)
		require.NoError(t, err, text)
		assert.Equal(t, reference.Value{Unknown: true, After: []string{"db"}}, value, text)
	}
}

func TestASensitiveKeyIsMasked(t *testing.T) {
	for _, text := range []string{`{for x in [var.db.password] : strrev(x) => 1}`, `{(strrev(var.db.password)) = 1}`} {
		secrets := &redact.Redactor{}
		_, err := new(Evaluator).Evaluate(t.Context(), text, "", lookup, secrets)
		require.NoError(t, err)
		assert.Equal(t, redact.Mask, secrets.String("22retnuh"), text)
	}
}

func TestMistakes(t *testing.T) {
	const loop = "[for a in range(1000) : "
	for text, want := range map[string]string{
		`var.a ==`:                         "Missing expression",
		`${var.a}`:                         "without ${ and }",
		`environment.name == prod`:         "prod is not known",
		`uper("a")`:                        `did you mean "upper"`,
		`var`:                              "name a variable",
		`step.a`:                           "name a step and its output",
		`each.key`:                         "only in a step that has forEach",
		`"a${var.missing}"`:                "missing has no value",
		`try(var.broken, 1)`:               "its command has failed",
		`var.db.hots`:                      "${var.db.hots} has no such key",
		`"yes" == true`:                    "compared with a boolean",
		`"yes" ? 1 : 2`:                    "must be true or false",
		`tonumber(upper(var.db.password))`: "uses a sensitive value",
		`timestamp()`:                      "differs on every run",
		`file("sops.yaml")`:                "encrypted with SOPS",
		`1 / 0`:                            "infinite",
		strings.Repeat("(", maxLength+1):   "limit of 16 KiB",
		`try(length(` + strings.Repeat(loop, 4) + `1]]]]), 0)`: "limit of 128 MiB",
		`setproduct(range(1000), range(1000), range(1000))`:    "limit of 128 MiB",
		`format("%9999999999s", "")`:                           "limit of 128 MiB",
		`indent(9999999999, "a\nb")`:                           "limit of 128 MiB",
		`"${1e99999999}!"`:                                     "limit of 128 MiB",
	} {
		_, err := evaluate(t, text)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, strings.ToLower(err.Error()), "hunter22", text)
	}
}
