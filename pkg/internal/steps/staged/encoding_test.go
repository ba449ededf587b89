package staged

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func TestOnlyALargeInventoryIsPacked(t *testing.T) {
	for count, format := range map[int]string{100: plainFormat, 50_000: packedFormat} {
		inventory := &Inventory{}
		for i := range count {
			entry := entryFor(object.Named(object.Ref{
				Group:     "networking.k8s.io",
				Kind:      "NetworkPolicy",
				Namespace: fmt.Sprint("tenant-", i/20),
				Name:      fmt.Sprint("allow-from-service-", i),
			}, "v1"))
			entry.Origin = remove.Created
			inventory.Entries = append(inventory.Entries, entry)
		}
		require.NoError(t, inventory.checkSize(Key{}))
		stored, err := inventory.encode(Key{})
		require.NoError(t, err)
		assert.Equal(t, format, stored.Labels[object.FormatKey])
		read, err := decode(stored)
		require.NoError(t, err)
		assert.Equal(t, inventory.Entries, read.Entries)

		stored.Labels[object.FormatKey] = "99"
		_, err = decode(stored)
		assert.ErrorContains(t, err, "upgrade the plugin")
	}
}

// The file was captured from a cluster, and is never captured again.
func TestAnInventoryOfFormat2OpensWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/inventory-2.yaml")
	require.NoError(t, err)
	stored := &corev1.ConfigMap{}
	require.NoError(t, yaml.UnmarshalStrict(text, stored))
	require.Equal(t, packedFormat, stored.Labels[object.FormatKey])

	inventory, err := decode(stored)
	require.NoError(t, err)
	require.Len(t, inventory.Entries, 3200)
	for i := range inventory.Entries {
		entry := inventory.entry(
			object.Ref{Kind: "ConfigMap", Namespace: "format-2", Name: fmt.Sprint(strings.Repeat("m", 240), i)},
		)
		require.Equal(t, remove.Created, entry.Origin)
		require.Len(t, entry.Digest, 16)
	}
}
