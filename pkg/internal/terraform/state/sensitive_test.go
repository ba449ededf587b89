package state

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStateTellsItsSensitiveTexts(t *testing.T) {
	const (
		input   = `{"type":"get_attr","value":"input"}`
		byName  = `{"type":"index","value":{"value":"pw","type":"string"}}`
		byIndex = `{"type":"index","value":{"value":1,"type":"number"}}`
		typed   = `{"value":{"pw":"secret","user":"admin"},"type":["object",{"pw":"string","user":"string"}]}`
	)
	for name, test := range map[string]struct {
		input, path string
		texts       []string
	}{
		"an attribute":            {`"secret"`, input, []string{"secret"}},
		"an entry":                {`{"pw":"secret","user":"admin"}`, input + "," + byName, []string{"secret"}},
		"an item":                 {`["admin","secret"]`, input + "," + byIndex, []string{"secret"}},
		"a part of any type":      {typed, input + "," + byName, []string{"secret"}},
		"the whole of any type":   {typed, input, []string{"secret", "admin"}},
		"an item that is missing": {`["admin"]`, input + "," + byIndex, nil},
	} {
		file, err := Parse([]byte(`{"version":4,"resources":[{"instances":[{"attributes":{"id":"public","input":` +
			test.input + `},"sensitive_attributes":[[` + test.path + `]]}]}]}`))
		require.NoError(t, err, name)
		assert.ElementsMatch(t, test.texts, file.Sensitive, name)
	}
}
