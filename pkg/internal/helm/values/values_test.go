package values

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// nameIsContent reads a "file" whose name is its content.
func nameIsContent(_ context.Context, name string) ([]byte, error) { return []byte(name), nil }

func TestMergeOrderAndTypes(t *testing.T) {
	merged, err := Merge(t.Context(), spec.Release{
		ValuesFiles: []string{"{a: 1, b: 1, c: 1, d: 1, e: 1, map: {x: 1}}", "{a: 2, b: 2}"},
		Values:      map[string]any{"b": json.Number("3"), "c": 3, "map": map[string]any{"z": true}},
		Set: []spec.Value{
			{Name: "c", Value: "4"},
			{Name: "d", Value: "4"},
			{Name: "text", Value: "true", Type: "string"},
			{Name: "raw", Value: "{a,b}"},
		},
		SetList:      []spec.ListValue{{Name: "d", Value: []string{"5", "05"}}, {Name: "e", Value: []string{"5"}}},
		SetSensitive: []spec.Value{{Name: "e[1]", Value: "pin"}, {Name: `x\.y/z`, Value: "1.10"}},
	}, Sources{Read: nameIsContent}, &redact.Redactor{}, FirstDocument)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{
		"a": 2.0, "b": 3.0, "c": int64(4), "d": []any{int64(5), "05"}, "e": []any{int64(5), "pin"},
		"map": map[string]any{"x": 1.0, "z": true}, "text": "true", "raw": "{a,b}", "x.y/z": "1.10",
	}, merged.Values)
	assert.Equal(t, []string{"/e/1", "/x.y~1z"}, merged.Sensitive)
	assert.Equal(t, []any{int64(5), redact.Mask}, Mask(merged.Values, merged.Sensitive)["e"])
}

func TestKeysThatAreNone(t *testing.T) {
	for _, name := range []string{"a,b", "a=b", "a[x]", "a[-1]", "a."} {
		_, err := new(Merged).set(name, "value", nil)
		assert.ErrorContains(t, err, "is not a key", name)
	}
}

func TestWarningsOfChangedNumbers(t *testing.T) {
	for text, warns := range map[string]bool{
		"a: 1.10": true, "a: 123456789012": true, "a: 012345670123": true, "a: [1e3]": true, "a: 1\n---\nb: 2.10": true,
		"a: '1.10'": false, "a: 1.5": false, "a: 65536": false, "a: 0644": false, "---\na: 1\n---\n": false,
	} {
		var warned bool
		warnOfChangedNumbers(progress.WithListener(t.Context(), func(progress.Event) { warned = true }), "f.yaml",
			[]byte(text))
		assert.Equal(t, warns, warned, text)
	}
}

func TestADecryptedFileIsSensitiveAsOneValueToo(t *testing.T) {
	secrets := &redact.Redactor{}
	merged, err := Merge(
		t.Context(),
		spec.Release{},
		Sources{
			Read:  nameIsContent,
			Flags: Flags{File: []string{"a=secrets://made-up,b=plain://text"}},
		},
		secrets,
		FirstDocument,
	)
	require.NoError(t, err)
	assert.Equal(t, []string{"/a"}, merged.Sensitive)
	assert.Equal(t, redact.Mask, secrets.String("secrets://made-up"))
}
