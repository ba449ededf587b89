package yamlfile

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type sample struct {
	Text  string            `json:"text"`
	Count int               `json:"count"`
	On    *bool             `json:"on"`
	Tags  map[string]string `json:"tags"`
	Parts []sample          `json:"parts"`
	Data  any               `json:"data"`
}

func decodeSample(text string) (found sample, origin Origin, err error) {
	origin, mistakes, err := Read("f", []byte(text), &found, func(text string) bool {
		return strings.HasPrefix(text, "$")
	})
	return found, origin, errors.Join(append(mistakes, err)...)
}

func TestDecode(t *testing.T) {
	for text, want := range map[string]sample{
		"":                                 {},
		"{text: 1.10, count: '3', on: no}": {Text: "1.10", Count: 3, On: new(false)},
		"{text: ~, tags: {a: true}}":       {Tags: map[string]string{"a": "true"}},
		"data: [0x10, 1_000, .inf, 'on', on, !!str 1, !!binary aGk=, 2001-01-01]": {Data: []any{
			json.Number("16"),
			json.Number("1000"), ".inf", "on", true, "1", "hi", "2001-01-01",
		}},
		"{x-a: &a {text: a, count: 1}, x-b: &b {text: b}, <<: [*b, *a]}": {Text: "b", Count: 1},
		"{x-a: &a {text: a, count: 1}, parts: [{count: 2, <<: *a}, *a], on: $}": {Parts: []sample{
			{Text: "a", Count: 2},
			{Text: "a", Count: 1},
		}},
	} {
		found, _, err := decodeSample(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, found, text)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"- a":                  "f:1: the file must be a map, not a list; the fields here are text, count",
		"text: !pa55word":      "f:1: tags such as !include are not supported",
		"\ncount: 1.5":         `f:2: count must be a whole number, not "1.5"`,
		"text: [a]":            "f:1: text must be a single value, not a list",
		"parts: [{x-a: 1}]":    `f:1: unknown field "x-a"; the fields here are text, count, on, tags, parts, data`,
		"text: {{ .Values }}":  "a key must be plain text",
		"<<: text":             "f:1: << can only merge maps",
		"data: {a: 1,\n a: 2}": `f:2: the key "a" is there already, in line 1`,
	} {
		_, _, err := decodeSample(text)
		assert.ErrorContains(t, err, want)
	}
}

func TestOrigin(t *testing.T) {
	_, file, err := decodeSample("text: a\nparts:\n- text: b\n- text: c\n  count: $n\n  tags: $t")
	require.NoError(t, err)
	part := file.Within("parts[1]")
	for path, want := range map[string]string{
		"": "f:4: x", "count": "f:5: x", "tags.absent": "f:6: x",
		"parts[3].text": "f:4: x",
	} {
		assert.EqualError(t, part.Errorf(path, "x"), want, path)
	}
	assert.EqualError(t, Origin{}.Errorf("text", "x"), "x")

	deferred := func(origin Origin, path string) any {
		text, _ := origin.Deferred(path)
		return text
	}
	assert.Equal(t, "$n", deferred(part, "count"))
	assert.Equal(t, "$t", deferred(part.Only("tags"), "tags"))
	assert.Empty(t, deferred(part.Only("tags", "co"), "count"))
	assert.Empty(t, deferred(file.Within("parts[0]"), "count"))
	assert.Empty(t, deferred(part.Resolved(nil), "count"))

	for path, want := range map[string]bool{
		"parts": true, "parts[0]": true, "parts[0].text": true, "part": false,
		"parts[1]": false,
	} {
		assert.Equal(t, want, part.Resolved([]string{"parts[0].text"}).IsUnknown(path), path)
	}
}

// The public types of pkg/spec embed it.
func TestLocatedExportsNothing(t *testing.T) {
	assert.Zero(t, reflect.TypeFor[*Located]().NumMethod())
	for field := range reflect.TypeFor[Located]().Fields() {
		assert.False(t, field.IsExported(), field.Name)
	}
}
