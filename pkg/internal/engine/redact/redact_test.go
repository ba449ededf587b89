package redact

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/mutate"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestString(t *testing.T) {
	var secrets Redactor
	secrets.Add(`hun"ter<2>`, "short", "", "first line\nsecond line", "abcdefgh", "efghijkl")
	secrets.AddValue(int64(123456789))
	for text, want := range map[string]string{
		`is hun"ter<2>.`:                "is #.",
		`"hun\"ter<2>"`:                 `"#"`,
		`"hun\"ter\u003c2\u003e"`:       `"#"`,
		"?p=hun%22ter%3C2%3E":           "?p=#",
		"  first line\n  second line":   "  #",
		"1: first line\n2: second line": "1: #\n2: #",
		`"\"hun\\\"ter<2>\""`:           `"\"#\""`,
		"abcd\n    efgh ABCDEFGH":       "# #",
		"abcdefghijkl":                  "#",
		"123456789 or 1.23456789e+08":   "# or #",
		"a short one is not looked for": "a short one is not looked for",
	} {
		assert.Equal(t, strings.ReplaceAll(want, "#", Mask), secrets.String(text))
	}
	assert.True(t, secrets.Taints("short"))
	assert.False(t, secrets.Taints(""))
}

func TestSecretsAreFoundAnywhereInBase64(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		secret := fmt.Sprintf("%016x", random.Uint64())[:6+random.IntN(10)]
		var secrets Redactor
		secrets.Add(secret)
		encoded := base64.StdEncoding.EncodeToString(
			[]byte(strings.Repeat("<", random.IntN(7)) + secret + strings.Repeat(">", random.IntN(7))),
		)
		require.Contains(t, secrets.String(encoded), Mask)
	}
}

func TestPairShowsWhichSecretsChanged(t *testing.T) {
	versions, err := object.Parse("test", []byte(`
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {same: YQ==, other: Yg==}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {same: YQ==, other: Yw==}}`))
	require.NoError(t, err)
	before, after := new(Redactor).Pair(versions[0], versions[1])
	assert.Equal(t, map[string]any{"same": Mask, "other": Mask}, before.Object["data"])
	assert.Equal(t, map[string]any{"same": Mask, "other": Mask + " (changed)"}, after.Object["data"])
	assert.Equal(t, "Yw==", object.String(versions[1], "data", "other"), "only a copy is masked")
}

func TestOnlyDeclaredValuesAreMaskedInNames(t *testing.T) {
	var secrets Redactor
	secrets.AddData("keycloak")
	secrets.Declare("secret")
	whole := &report.Report{Steps: []report.Step{{
		Message: "keycloak", Changes: []report.Change{{Object: "secret/keycloak-secret"}}, Problems: []report.Problem{},
	}}}
	secrets.Report(whole)
	assert.Equal(t, report.Step{
		Message: Mask, Changes: []report.Change{{Object: "secret/keycloak-" + Mask}}, Problems: []report.Problem{},
	}, whole.Steps[0])
}

func TestALogIsMaskedBeforeItIsCut(t *testing.T) {
	var secrets Redactor
	secret := strings.Repeat("Zq", 50) + "x"
	secrets.Add(secret)
	log := strings.Repeat("old\n", 20) + strings.Repeat(secret+" ", 2000)
	shown := secrets.Event(progress.Event{Problem: report.Problem{Logs: log}}).Problem.Logs
	assert.Len(t, shown, logBytes)
	assert.NotContains(t, shown, "Zq")
}

func TestValuesThatOnlyASecretShowsAreSecret(t *testing.T) {
	objects, err := object.Parse("test", []byte(`
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {url: "db://app:hunter2@db.internal",
  auth: dXNlcjppbi1iYXNlNjQ=}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {host: db.internal}}`))
	require.NoError(t, err)
	var secrets Redactor
	secrets.AddInputs(map[string]any{"db": []any{"hunter2", "db.internal", "in-base64", "unused"}}, objects)
	assert.Equal(t, Mask+" db.internal "+Mask+" unused", secrets.String("hunter2 db.internal in-base64 unused"))
}

// Secrets come one by one between searches, and have much in common.
func FuzzEverySecretIsFound(f *testing.F) {
	mutate.Seed(f,
		"aaaaaaaaab|baaaaaaaaa|aaaaaaaaaaaaaaaaaaaa|abaaaaaaaaa|token-1-of-a-kind|token-2-of-a-kind|of-a-kind|it's a "+
			"\"long\" one|two\nlines of text")
	f.Fuzz(func(t *testing.T, text string) {
		var secrets Redactor
		var known []string
		for secret := range strings.SplitSeq(text, "|") {
			if secrets.Add(secret); len(condense(secret, nil)) >= shortest && !strings.Contains(Mask, secret) {
				known = append(known, secret)
			}
			masked := secrets.String(text)
			for _, secret := range known {
				require.NotContains(t, masked, secret)
			}
		}
	})
}

func TestEscapedSecretsAreFound(t *testing.T) {
	for _, c := range []struct{ secret, text, want string }{
		{"it's-hunter2", `+ echo 'it'\''s-hunter2'`, "+ echo '#'"},
		{"it's-hunter2", `+ echo 'it'"'"'s-hunter2'`, "+ echo '#'"},
		{"it's-hunter2", `+ sh -c 'echo '\''it'\''\'\'''\''s-hunter2'\'''`, `+ sh -c 'echo '\''#'\'''`},
		{"it's-hunter2", `a: 'it''s-hunter2'`, "a: '#'"},
		{"hun${ter}%{2}", `a = "hun$${ter}%%{2}"`, `a = "#"`},
		{"first line\nhun${ter}2", `+ hun$${ter}2`, "+ #"},
		{"123456789012345678901234567890", "1.2345678901234568e+29", "#"},
	} {
		for _, at := range []level{inSecret, declared} {
			var secrets Redactor
			secrets.add(c.secret, at)
			assert.Equal(t, strings.ReplaceAll(c.want, "#", Mask), secrets.String(c.text))
		}
	}
}
