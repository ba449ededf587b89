package reference

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/mutate"
)

type sample struct {
	yamlfile.Located

	Text  string `json:"text"`
	Count *int   `json:"count"`
	Data  any    `json:"data"`
}

func read(t *testing.T, text string) (found sample) {
	t.Helper()
	origin, mistakes, err := yamlfile.Read("f", []byte(text), &found, Is)
	require.NoError(t, errors.Join(append(mistakes, err)...))
	*yamlfile.OriginOf(&found) = origin
	return found
}

func lookup(ref Reference) (Value, error) {
	data, found := Descend(map[string]any{
		"n": json.Number("2"), "word": "hi", "none": nil, "secret": "hunter22", "list": []any{"a", "${var.n}"},
	}, ref.Keys)
	if !found && ref.Step == "" {
		return Value{}, errors.New("no " + ref.String())
	}
	if ref.Keys[0] == "secret" {
		data = Conceal(data)
	}
	return Value{Data: data, Unknown: ref.Step != ""}, nil
}

func TestResolveText(t *testing.T) {
	for text, want := range map[string]any{
		"${var.n}":                 json.Number("2"),
		"${var.n}${var.word}":      "2hi",
		"${var.none}":              nil,
		"<${var.none}>":            "<>",
		"${var.list}":              []any{"a", "${var.n}"},
		"${var.list.1}":            "${var.n}",
		"$${var.n} ${HOME} ${var}": "${var.n} ${HOME} ${var}",
		"at ${step.db.ip}":         "at (known after db)",
	} {
		found, err := Resolve(sample{Data: text}, lookup, nil)
		require.NoError(t, err, text)
		assert.Equal(t, want, found.Data, text)
	}
}

func TestResolveRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"\ntext: ${var.list}":               "f:2: ${var.list} is a map or a list, and text must be text",
		"data: a ${var.list}":               "f:1: ${var.list} is a map or a list, which cannot be part of a text",
		"data:\n  a: ${var.list.2}":         "f:2: no ${var.list.2}",
		"count: ${var.word}":                `f:1: count must be a whole number, not "hi"`,
		"data: {'${var.word}': 1, hi: two}": `f:1: data has the key "hi" twice`,
	} {
		_, err := Resolve(read(t, text), lookup, nil)
		assert.EqualError(t, err, want)
	}
}

func TestResolveCopiesAndTellsSecrets(t *testing.T) {
	original, secrets := read(t, "{count: '${var.n}', data: {'${var.word}': ['u:${var.secret}']}}"), &redact.Redactor{}
	found, err := Resolve(original, lookup, secrets)
	require.NoError(t, err)
	assert.Equal(t, 2, *found.Count)
	assert.Equal(t, map[string]any{"hi": []any{"u:hunter22"}}, found.Data)
	assert.Equal(t, map[string]any{"${var.word}": []any{"u:${var.secret}"}}, original.Data)
	assert.Equal(t, redact.Mask, secrets.String("u:hunter22"))
}

func TestResolveTakesWhatAProgramHasSet(t *testing.T) {
	type key string
	original := read(t, "count: ${var.n}")
	original.Count, original.Data = new(7), map[key]any{"${var.word}": map[int]string{1: "${var.n}"}}
	found, err := Resolve(original, lookup, nil)
	require.NoError(t, err)
	assert.Equal(t, 7, *found.Count)
	assert.Equal(t, map[key]any{"hi": map[int]string{1: "2"}}, found.Data)
}

func TestFind(t *testing.T) {
	found, blank := Find(read(t, "{text: plain, count: '${step.a.b.c}', data: ['$${var.x}', '${var.y}']}"))
	assert.Equal(t,
		[]Reference{
			{Root: Output, Step: "a", Keys: []string{"b", "c"}, Field: "count"},
			{Root: Variable, Keys: []string{"y"}, Field: "data[1]"},
		}, found)
	assert.Nil(t, blank.Count)
	assert.True(t, yamlfile.OriginOf(&blank).IsUnknown("count"))
	assert.False(t, yamlfile.OriginOf(&blank).IsUnknown("text"))
}

func TestNeeds(t *testing.T) {
	type kinds struct {
		Operator *int `json:"operator" needs:"olm"`
	}
	assert.Equal(t, map[string][]string{"etcd": {"olm"}, "olm": nil, "app": {"etcd", "olm"}}, Needs[kinds]([]Step{
		{Name: "etcd", Type: "operator"},
		{Name: "olm", Type: "olm"},
		{Name: "app", Type: "release", DependsOn: []string{"olm", "etcd"}, Uses: []Reference{{Step: "etcd"}, {}}},
	}))
}

func TestResolveRefusesValuesThatRepeatWithoutBound(t *testing.T) {
	large := func(Reference) (Value, error) { return Value{Data: strings.Repeat("x", 1<<20)}, nil }
	_, err := Resolve(sample{Text: strings.Repeat("${var.large}", 100_000)}, large, nil)
	assert.ErrorContains(t, err, "${var.large}: with its references replaced, this passes the limit of 32 MiB")
}

func FuzzAnEscapedTextStaysAsItIs(f *testing.F) {
	mutate.Seed(f, "a ${var.word} $${var.n} ${step.db.ip}$${ ${HOME} $$ ${var.list.1}", "${var.n}")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = expand(text, "field", lookup) // It may be refused, and must not panic.
		found, err := expand(strings.ReplaceAll(text, "${", escape), "field", lookup)
		require.NoError(t, err)
		require.Equal(t, text, found.Data)
	})
}

func TestNearMisses(t *testing.T) {
	for text, want := range map[string]int{
		"${vars.a} ${ var.a } ${var.a[0]} $(var.a)": 4, "${{ var.a }} ${var['a']}": 2, "${var.a": 1,
		`${upper(var.a)} ${environment.name == "a"}`: 2, "${my.var.a} ${myself.a}": 0,
		`{"a": {"b": ${var.a}}} $${vars.a} ${HOME} ${variable_a}`: 0,
	} {
		assert.Len(t, NearMisses(sample{Text: text}), want, text)
	}
}
