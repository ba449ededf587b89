package release

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	helm "helm.sh/helm/v3/pkg/release"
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
		var entries []entry
		for i, status := range strings.Fields(strings.Replace(history, "|", "", 1)) {
			entries = append(entries, entry{number: i + 1, status: helm.Status(status)})
		}
		assert.Equal(t, entries[len(strings.Fields(past)):], lineageOf(entries), history)
	}
}
