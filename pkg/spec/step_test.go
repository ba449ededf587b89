package spec

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidateNeedsNoDefaultsAndSetsNone(t *testing.T) {
	for _, step := range []Step{
		{Tiller: &Tiller{}},
		{Release: &Release{}},
		{OLM: &OLM{}},
		{Operator: &Operator{Package: "a"}},
		{Terraform: &Terraform{}},
	} {
		step.Name = "a"
		file := &Bootstrap{Name: "test", Steps: []Step{step}}
		before := asJSON(t, file)
		assert.NoError(t, errors.Join(step.Validate(), file.Validate()))
		assert.Equal(t, before, asJSON(t, file))
	}
}

func TestValidateNamesTheField(t *testing.T) {
	step := Step{Name: "a", Tiller: &Tiller{Replicas: new(-1)}}
	invalid, _ := errors.AsType[*FieldError](step.Validate())
	assert.Equal(t, &FieldError{Field: "tiller.replicas", Reason: "must not be negative, and is -1"}, invalid)
}

func TestASettingIsCheckedOnlyOnceItIsKnown(t *testing.T) {
	for _, step := range []string{
		`release: {namespace: "${var.a}", name: "x-${var.a}"}`,
		`tiller: {tls: "${var.a}", tlsCert: a, tlsKey: b}`,
		`olm: {}, waitFor: [{object: cm/a, for: "${var.a}", output: b}]`,
	} {
		_, err := read(head + "vars: {a: {}}\nsteps: [{name: a, " + step + "}]")
		assert.NoError(t, err)
	}
}

func TestStructureCannotBeAReference(t *testing.T) {
	for _, step := range []string{
		`"${var.a}"`, `{name: a, release: "${var.a}"}`, `{name: a, release: {crdsOnly: "${var.a}"}}`,
	} {
		_, err := read(head + "vars: {a: {}}\nsteps: [" + step + "]")
		assert.ErrorContains(t, err, "it cannot be a reference")
	}
	_, err := read(head + `vars: {a: {}, b: "${var.a}"}`)
	assert.ErrorContains(t, err, "vars.b: must be written out")
}

func TestDurationInJSON(t *testing.T) {
	var found []Duration
	require.NoError(t, json.Unmarshal([]byte(`["1m30s", 90, 0.5, null]`), &found))
	assert.Equal(t, []Duration{Duration(90 * time.Second), Duration(90 * time.Second), Duration(time.Second / 2), 0},
		found)
	assert.ErrorContains(t, json.Unmarshal([]byte(`["-1s"]`), &found), "not a length of time")
}
