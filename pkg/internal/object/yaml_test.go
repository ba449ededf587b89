package object

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/mutate"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func TestParseAndSort(t *testing.T) {
	objects, err := Parse("f.yaml", []byte(`# nothing
--- {apiVersion: example.com/v1, kind: Service, metadata: {name: custom}}
--- # a list
apiVersion: v1
kind: List
items:
- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}
- {apiVersion: v1, kind: Service, metadata: {name: web}}
---
---
{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}`))
	require.NoError(t, err)
	SortForInstall(objects)
	var names []string
	for _, ref := range RefsOf(objects) {
		names = append(names, ref.String())
	}
	assert.Equal(t, []string{"namespace/shop", "service/web", "deployment.apps/web", "service.example.com/custom"}, names)
}

func TestParseMissesNoDocument(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}`
	for _, between := range []string{"\n", "", "\n...\n", "\n...\n---\n", "\r\n---\r\n", "\r---\r"} {
		text, err := textfile.Read("f", strings.NewReader(pod+between+pod))
		require.NoError(t, err)
		objects, err := Parse("f", text)
		require.NoError(t, err)
		assert.Len(t, objects, 2, "%q", between)
	}
}

func TestParseNamesTheLine(t *testing.T) {
	const first = "{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n"
	for second, want := range map[string]string{
		"a: b\nc: d: e":             "f.yaml:4: mapping values are not allowed",
		"a:\n\tb: c":                "f.yaml:4: found character that cannot start any token; YAML is indented with spaces",
		"a:\u00a0b\nc: d":           "no-break space",
		"just text":                 "f.yaml:3: this is not a Kubernetes object",
		"apiVersion: v1":            "f.yaml:3: the object has no kind",
		"kind: Pod":                 "f.yaml:3: the Pod has no valid apiVersion",
		"apiVersion: v1\nkind: Pod": "f.yaml:3: the Pod has no metadata.name",
	} {
		_, err := Parse("f.yaml", []byte(first+second))
		assert.ErrorContains(t, err, want)
	}
}

func TestParseRefusesWhatAnAccessorWouldLose(t *testing.T) {
	const pod, job = "apiVersion: v1, kind: Pod, ", "apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, "
	for fields, want := range map[string]string{
		pod + "metadata: {name: a, annotations: {verify: on}}": "pod/a: metadata.annotations.verify must be a string, and " +
			"is read as a boolean",
		pod + "metadata: {name: a, labels: {version: 1.10}}": "metadata.labels.version must be a " +
			"string, and is read as a number",
		pod + "metadata: {name: a, labels: [a]}": "metadata.labels must be a map, " +
			"and is read as a list",
		pod + "metadata: {name: a, namespace: no}": "metadata.namespace must be a string",
		job + "spec: {jobTemplate: {spec: {template: {metadata: {labels: {a: 1}}}}}}": "spec.jobTemplate." +
			"spec.template.metadata.labels.a must be",
		"apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {pin: 1234}": "stringData.pin must be a string",
		"kind: List, items: [text]": "items[0] must be an object",
		"kind: List, items: {a: b}": "items must be a list",
		"kind: List, items: [{" + pod + "metadata: {name: a, labels: {b: true}}}]": "pod/a: metadata.labels.b",
	} {
		document := []byte("{" + fields + "}")
		_, err := Parse("f.yaml", document)
		assert.ErrorContains(t, err, "f.yaml:1: ")
		assert.ErrorContains(t, err, want)
		_, err = ParseStored("f.yaml", document)
		assert.NoError(t, err, fields)
	}
}

func TestParseNoticesALostSeparator(t *testing.T) {
	const block, flow = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n",
		"{apiVersion: v1, kind: Pod, metadata: {name: a}}\n"
	indented := "  " + strings.ReplaceAll(block+block, "\n", "\n  ")
	for _, text := range []string{block + block, indented, flow + flow, flow + block} {
		_, err := Parse("f.yaml", []byte(text))
		assert.Error(t, err, text)
	}
	_, err := Parse("f.yaml", []byte(block+block))
	assert.EqualError(t, err, `f.yaml:6: "kind" is there twice; is a "---" missing?`)
	// Charts often repeat a label, and Helm and kubectl take the last.
	_, err = Parse("f.yaml", []byte(block+"  labels:\n    kind: a\n    kind: b\n"))
	assert.NoError(t, err)
}

func TestParseQuotesNoValue(t *testing.T) {
	for _, value := range []string{"*hunter2", "!!int hunter2", "{{hunter2}}", "&hunter2 [*hunter2]", "{[hunter2]: a}"} {
		_, err := Parse("f.yaml",
			[]byte("apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: "+value))
		require.Error(t, err, value)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestParseRefusesWhatWouldFillTheMemory(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	nested := "a0: &a0 [x]\n"
	for i := range 40 {
		nested += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	long := head + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 20) + "]\n"
	for name, text := range map[string]string{
		"nested aliases":               head + nested,
		"a long string, two documents": long + "---\n" + long,
		"nested maps":                  head + "a:\n" + strings.Repeat("- "+nestedMaps(50)+"\n", maxSeparators/50),
		"deep maps":                    head + "a: " + nestedMaps(maxDepth),
		"many keys":                    head + strings.Repeat("a: 1\n", maxDocumentValues),
		"a list":                       head + "a: [" + strings.Repeat("1,", maxSeparators) + "]",
	} {
		_, err := Parse("f.yaml", []byte(text))
		assert.ErrorContains(t, err, "the limit of", name)
	}
}

func nestedMaps(depth int) string { return strings.Repeat("{a: ", depth) + strings.Repeat("}", depth) }

func TestTheDocumentsOfAFileShareALimit(t *testing.T) {
	budget := Budget{values: maxValues - 4}
	require.NoError(t, budget.Spend([]byte("a: [1, 2]")))
	assert.ErrorContains(t, budget.Spend([]byte("a: 1")), "together have more than the limit of")
}

func TestWhatAStringHoldsCountsAsOneValue(t *testing.T) {
	text := "a: '" + strings.Repeat("{,", maxDocumentValues) + "'"
	assert.NoError(t, new(Budget).Spend([]byte(text)))
}

func FuzzParse(f *testing.F) {
	mutate.Seed(
		f,
		"# one\n---\napiVersion: v1\nkind: Pod\nmetadata: &m\n  name: a\nspec: *m\n--- # two\napiVersion: v1\n"+
			"kind: List\nitems:\n"+
			"- {apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {a: \"---\"}}\n...\n",
		`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}} {"apiVersion": "v1", "kind": "Pod", "metadata": `+
			`{"name": "b"}}`,
	)
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Parse("f.yaml", []byte(text))
		if err != nil {
			require.Regexp(t, `^f\.yaml:\d+: `, err.Error())
			return
		}
		again, err := Parse("again", []byte(Format(objects...)))
		require.NoError(t, err)
		require.Equal(t, RefsOf(objects), RefsOf(again))
	})
}

// BenchmarkSeparators shows what mayBeSeveral spares: the difference between the two is the second parsing.
func BenchmarkSeparators(b *testing.B) {
	document := []byte(
		"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a\nspec:\n",
	)
	for field := range 5000 {
		document = fmt.Appendf(document, "  field%d:\n    type: string\n    description: %s\n", field,
			strings.Repeat("some words ", 15))
	}
	b.Run("scanned", func(b *testing.B) {
		for b.Loop() {
			_, err := ParseDocument(document)
			require.NoError(b, err)
		}
	})
	b.Run("parsed twice", func(b *testing.B) {
		for b.Loop() {
			_, err := parseDocument(document, false)
			require.NoError(b, errors.Join(err, parseForSeparators(document)))
		}
	})
}
