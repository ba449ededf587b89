package cmd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func TestHelp(t *testing.T) {
	for _, test := range []struct {
		args, says, omits string
		exitCode          int
	}{
		{args: "help release status", says: "release status NAME", omits: "--kubeconfig"},
		{args: "help nosuch", says: `no command "nosuch"`, omits: "terraformer", exitCode: 1},
		{args: "__complete help terraform state pul", says: "pull\n", omits: "push"},
		{args: "release install --help", says: "client prints the objects", omits: "--kubeconfig"},
		{args: "release uninstall --help", says: "--dry-run", omits: "client"},
		{args: "release rollback web 1", says: "`helm rollback`", omits: "--dry-run", exitCode: 1},
		{args: "release template web ./chart", says: "install --dry-run=client", omits: "arguments", exitCode: 1},
		{args: "release sync ./none --dry-run=client", says: "none: no such file", omits: "did you mean", exitCode: 1},
		{args: "release a b --dry-run client", says: "needs its equals sign", omits: "-f PATH", exitCode: 1},
		{args: "release a b --wait=watcher", says: "--wait must be true or false", omits: "strconv", exitCode: 1},
		{args: "release a b --rollback-on-failure", says: "use --atomic", omits: "--help", exitCode: 1},
		{args: "apply b.yaml", says: "apply [-f PATH]", omits: "b.yaml", exitCode: 1},
		{args: "__complete apply -f ../../examples/platform -e s", says: "staging\n", omits: "production"},
		{args: "__complete apply -f ../../examples/platform --only te", says: "tenant\ntenant-blue\n", omits: "router"},
		{args: "__complete destroy -f ../../examples/platform -l t", says: "team=network\nteam=tenants\n", omits: "router"},
		{args: "destroy --help", says: "--dry-run", omits: "client"},
	} {
		streams, _, out, errOut := genericiooptions.NewTestIOStreams()
		assert.Equal(t, test.exitCode, Program{Streams: streams}.Run(t.Context(), strings.Fields(test.args)), test.args)
		assert.Contains(t, out.String()+errOut.String(), test.says, test.args)
		assert.NotContains(t, out.String()+errOut.String(), test.omits, test.args)
	}
}
