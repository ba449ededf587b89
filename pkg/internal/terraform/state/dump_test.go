package state

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/mutate"
)

func FuzzADamagedDumpGivesNoOtherState(f *testing.F) {
	const text = `{"version": 4, "serial": 7, "lineage": "one"}`
	var log strings.Builder
	require.NoError(f, Dump(&log, []byte(text)))
	mutate.Seed(f, "before"+log.String()+"after\n")
	f.Fuzz(func(t *testing.T, damaged string) {
		var reader DumpReader
		for line := range strings.Lines(damaged) {
			reader.Take(line)
		}
		if found, _ := reader.State(); found != nil || strings.Contains(damaged, log.String()) {
			require.Equal(t, text, string(found))
		}
	})
}
