package manifests

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const secretHead = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"

// build builds a kustomization of the Secret db, with more fields, and with a file named "other".
func build(t *testing.T, fields, other string) error {
	t.Helper()
	folder := t.TempDir()
	for name, content := range map[string]string{
		"kustomization.yaml": "resources: [db.yaml]\n" + fields,
		"db.yaml":            secretHead + "stringData: {a: hunter2-old}",
		"other":              other,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	_, err := new(Shared).kustomize(folder, func(_ string, content []byte) ([]byte, error) { return content, nil })
	return err
}

// withInline returns each way in which a kustomization can hold a patch, as its fields and its file "other".
func withInline(patch string) map[string][2]string {
	quoted := strconv.Quote(patch)
	transformer := "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, patch: " + quoted + "}"
	return map[string][2]string{
		"patches":               {"patches: [{patch: " + quoted + "}]"},
		"patchesStrategicMerge": {"patchesStrategicMerge: [" + quoted + "]"},
		"patchesJson6902": {
			"patchesJson6902: [{target: {version: v1, kind: Secret, name: db}, patch: " + quoted + "}]",
		},
		"generators":         {"generators: [" + quoted + "]"},
		"transformers":       {"transformers: [" + quoted + "]"},
		"inline transformer": {"transformers: [" + strconv.Quote(transformer) + "]"},
		"transformer's file": {"transformers: [other]", transformer},
		"patch's file":       {"patches: [{path: other}]", patch},
	}
}

func TestKustomizeErrorsQuoteNoData(t *testing.T) {
	for _, c := range []struct{ fields, other, want string }{
		{"secretGenerator: [{name: s, literals: [a=hunt, hunter2]}]", "", "a literal that is not KEY=VALUE"},
		{"secretGenerator: [{name: s, envs: [other]}]", "a=hunter2\xe9\n", "[other]: a line is not UTF-8"},
		{"patches: [{patch: 'a: hunt: b'}]", "", "unable to parse SM or JSON patch from an inline patch"},
		{"patches: [{path: other, patch: 'a: hunt'}]", "", "patch and path can't be set at the same time"},
		{"patches: [{patch: '- {op: add, path: /a, value: hunt}'}]", "", "must specify a target"},
		{"secretGenerator: [{name: db, literals: [a=hunter2]}]", "", "behavior must be merge or replace"},
		{
			"replacements: [{source: {kind: Secret, fieldPath: stringData.a, options: {delimiter: '-', index: 5}}, " +
				"targets: [{select: {kind: Secret}}]}]", "", "is out of bounds",
		},
	} {
		err := build(t, c.fields, c.other)
		require.ErrorContains(t, err, c.want)
		assert.NotRegexp(t, "hunt|104 117", err.Error())
	}
	for _, patch := range []string{
		secretHead + "stringData:\n  a: hunter2\n b: c\n",
		secretHead + "stringData:\n  a: \"db://hunter2//x\n",
		"kind: Secret\nstringData: {a: hunter2}\n",
		"{kind: Secret, stringData: {a: db://hunter2}",
	} {
		for name, c := range withInline(patch) {
			err := build(t, c[0], c[1])
			require.Error(t, err, name)
			assert.NotContains(t, err.Error(), "hunt", name)
		}
	}
}

func TestAliasesInInlineTextsHaveALimit(t *testing.T) {
	patch := secretHead + "a0: &a0 [x]\n"
	require.NoError(t, build(t, withInline(patch + "a1: *a0\n")["patches"][0], ""))
	for i := range 40 {
		patch += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range withInline(patch) {
		assert.ErrorContains(t, build(t, c[0], c[1]), "the limit of", name)
	}
}
