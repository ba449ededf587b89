package cmd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The namespaces are those that Helm 3.19 and Helm 4.2 pass on for the arguments.
func TestCheckJoinedFlags(t *testing.T) {
	for _, test := range []struct {
		args, namespace, refused string
	}{
		{"status -oname", "ame", "-o"},
		{"status -ojson --wait", "--wait", "-o"},
		{"status -ojsonpath=a", "path=a", "-o"},
		{"apply -fmain.yaml", ".yaml", "-f"},
		{"status -o=name", "ame", ""},
		{"status -o name", "ame", ""},
		{"status -ojson", "shop", ""},
		{"status -oyaml", "Shop", ""},
		{"status -nnginx", "nginx", ""},
		{"release --no-hooks -", "o-hooks", ""},
	} {
		err := checkJoinedFlags(strings.Fields(test.args), test.namespace)
		if test.refused == "" {
			assert.NoError(t, err, test.args)
		} else {
			assert.ErrorContains(t, err, "put a space after "+test.refused, test.args)
		}
	}
}
