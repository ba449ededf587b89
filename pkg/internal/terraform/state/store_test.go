package state

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

const (
	small = 10
	large = 1030 << 10
)

// stateOf returns a state that holds size bytes of noise.
func stateOf(serial byte, size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{serial}).Read(noise)
	return fmt.Appendf(nil, `{"version":4,"lineage":"one","serial":%d,"outputs":{"noise":{"value":%q}}}`, serial,
		base64.StdEncoding.EncodeToString(noise))
}

func open(t *testing.T, client *fake.Clientset, storage Storage) *Store {
	t.Helper()
	store, err := Open(t.Context(), client.CoreV1(), "infra", "net.tf-state", storage)
	require.NoError(t, err)
	return store
}

func stored(t *testing.T, client *fake.Clientset) (current, backup string) {
	t.Helper()
	store := open(t, client, Secret)
	text, err := store.Load(t.Context())
	require.NoError(t, err)
	old, err := store.LoadBackup(t.Context())
	require.NoError(t, err)
	return checksum(text), checksum(old)
}

func TestEveryWriteOfASaveMayBeTheLast(t *testing.T) {
	for _, sizes := range [][3]int{{small, small, large}, {large, large, large}, {small, large, small}} {
		t.Run(fmt.Sprint(sizes), func(t *testing.T) {
			t.Parallel()
			first, second, third := stateOf(1, sizes[0]), stateOf(2, sizes[1]), stateOf(3, sizes[2])
			for crashed, allowed := true, 0; crashed; allowed++ {
				client := fake.NewClientset()
				require.NoError(t, open(t, client, Secret).Save(t.Context(), first))
				require.NoError(t, open(t, client, Secret).Save(t.Context(), second))

				writes := 0
				client.PrependReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
					if action.GetVerb() != "get" {
						if writes++; writes == allowed+1 {
							_, _, _ = clienttesting.ObjectReaction(client.Tracker())(action)
							return true, nil, errors.New("the reply was lost")
						}
					}
					return false, nil, nil
				})
				store := open(t, client, Secret)
				crashed = store.Save(t.Context(), third) != nil
				current, backup := stored(t, client)
				assert.Contains(t, []string{checksum(second) + checksum(first), checksum(third) + checksum(second)}, current+backup)

				require.NoError(t, store.Save(t.Context(), third))
				current, backup = stored(t, client)
				assert.Equal(t, checksum(third)+checksum(second), current+backup)
			}
		})
	}
}

func TestTheBackupIsFromBeforeTheRun(t *testing.T) {
	client := fake.NewClientset()
	require.NoError(t, open(t, client, ConfigMap).Save(t.Context(), stateOf(1, large)))
	store := open(t, client, Secret)
	assert.Equal(t, "configmap/net.tf-state", store.String())
	for serial := range byte(3) {
		require.NoError(t, store.Save(t.Context(), stateOf(2+serial, large)))
	}
	current, backup := stored(t, client)
	assert.Equal(t, checksum(stateOf(4, large)), current)
	assert.Equal(t, checksum(stateOf(1, large)), backup)

	require.NoError(t, open(t, client, Secret).Erase(t.Context()))
	left, err := client.CoreV1().ConfigMaps("infra").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	assert.Len(t, left.Items, 1)
}

func TestAnotherWritersStateIsNotOverwritten(t *testing.T) {
	client := fake.NewClientset()
	late := open(t, client, Secret)
	require.NoError(t, open(t, client, Secret).Save(t.Context(), stateOf(1, small)))
	require.ErrorIs(t, late.Save(t.Context(), stateOf(2, large)), ErrConflict)

	require.NoError(t, client.Tracker().Add(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "infra", Name: "net.tf-state"}, Data: map[string]string{Key: "{}"},
	}))
	_, err := Open(t.Context(), client.CoreV1(), "infra", "net.tf-state", Secret)
	require.ErrorContains(t, err, "both secret/net.tf-state and configmap/net.tf-state")
}

func TestADumpIsHiddenAndChecked(t *testing.T) {
	var log bytes.Buffer
	require.NoError(t, Dump(&log, stateOf(1, 10<<10)))
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	for drop := -1; drop < len(lines); drop++ {
		var reader DumpReader
		for i, line := range lines {
			assert.True(t, i == drop || reader.Take(line))
		}
		assert.False(t, reader.Take("Apply complete!"))
		if text, err := reader.State(); drop <= 0 {
			assert.Equal(t, stateOf(1, 10<<10), text)
		} else {
			assert.ErrorIs(t, err, errDamaged)
		}
	}
}

func TestCheckSuccessor(t *testing.T) {
	current := stateOf(2, small)
	for _, next := range [][]byte{stateOf(3, small), append(stateOf(2, small), '\n')} {
		require.NoError(t, CheckSuccessor(current, next))
	}
	require.NoError(t, CheckSuccessor(nil, current))
	for want, next := range map[string][]byte{
		"is older": stateOf(1, small), "same serial": stateOf(2, 1), "lineage": Blank(), "not a whole": current[:20],
		"format 2, 3 or 4": []byte("{}"),
	} {
		assert.ErrorContains(t, CheckSuccessor(current, next), want)
	}
}

func TestParseReadsOldAndNewFormats(t *testing.T) {
	for _, text := range []string{
		`{"version":3,"modules":[{"path":["root"],"outputs":{"id":{"value":"x"}},"resources":{"a.b":{},
		  "data.a.b":{}}},{"path":["root","m"],"resources":{"a.b[0]":{}}}]}`,
		`{"version":4,"outputs":{"id":{"value":"x"}},"resources":[{"type":"a","name":"b","instances":[{}]},{"mode":"data",
		  "type":"d","name":"b","instances":[{}]},
		  {"module":"module.m","type":"a","name":"b","instances":[{"index_key":0}]}]}`,
	} {
		file, err := Parse([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, []string{"a.b", "module.m.a.b[0]"}, slices.Sorted(maps.Keys(file.Resources)))
		assert.Equal(t, `"x"`, string(file.Outputs["id"].Value))
	}
}
