package release

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
)

func TestLineage(t *testing.T) {
	// The lineage is what follows the bar.
	for _, history := range []string{
		"|",
		"superseded | deployed",
		"superseded | deployed failed pending-upgrade",
		"superseded | superseded pending-upgrade",
		"| deployed superseded failed",
		"| failed failed",
		"superseded uninstalled |",
		"uninstalled | failed",
		"superseded | uninstalling",
		"| deployed uninstalling",
		"superseded | uninstalling failed",
	} {
		past, _, _ := strings.Cut(history, "|")
		var entries []helm.Entry
		for i, status := range strings.Fields(strings.Replace(history, "|", "", 1)) {
			entries = append(entries, helm.Entry{Number: i + 1, Status: helm.Status(status)})
		}
		assert.Equal(t, entries[len(strings.Fields(past)):], lineageOf(entries), history)
	}
}
