package redact

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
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
		"  first line\n  second line":   "  #\n  #",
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
		encoded := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("<", random.IntN(7)) + secret + strings.Repeat(">", random.IntN(7))))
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
