package remove

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func TestGuardKeepsClaimsFromAPrune(t *testing.T) {
	objects, err := object.Parse("test", []byte(`
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: retains}, spec: {volumeClaimTemplates: [{}]}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: deletes}, spec: {volumeClaimTemplates: [{}],
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: marked, annotations: {helm.sh/resource-policy: keep}}}`))
	require.NoError(t, err)
	for name, c := range map[string]struct {
		guard Guard
		kept  []string
	}{
		"prune": {Guard{Pruning: true}, []string{
			"persistentvolumeclaim/claim", "statefulset.apps/deletes",
			"secret/marked",
		}},
		"allowed":   {Guard{Pruning: true, AllowDataLoss: true}, []string{"secret/marked"}},
		"uninstall": {Guard{}, []string{"secret/marked"}},
	} {
		c.guard.Temporary = true // So that it needs no cluster to look for dependents.
		removal, err := c.guard.Plan(t.Context(), objects)
		require.NoError(t, err)
		var kept []string
		for _, found := range removal.Kept {
			kept = append(kept, found.Object)
		}
		assert.ElementsMatch(t, c.kept, kept, name)
	}
}
