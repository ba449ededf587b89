package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const bucket Bucket = "test"

func TestDamagedEntryIsAMiss(t *testing.T) {
	t.Setenv(DirVariable, t.TempDir())
	bucket.Put("../key", []byte("one "), []byte("two"))
	data, ok := bucket.Get("../key")
	require.True(t, ok)
	assert.Equal(t, "one two", string(data))

	path, err := bucket.path("../key")
	require.NoError(t, err)
	for size := int64(10); size >= 0; size-- {
		require.NoError(t, os.Truncate(path, size))
		_, ok = bucket.Get("../key")
		assert.False(t, ok, "cut to %d bytes", size)
	}
}

func TestUnusableFolderIsAMiss(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	t.Setenv(DirVariable, file)
	bucket.Put("key", []byte("data"))
	_, ok := bucket.Get("key")
	assert.False(t, ok)
}

func TestReadersSeeWholeEntries(t *testing.T) {
	t.Setenv(DirVariable, t.TempDir())
	const size = 1 << 16
	var writers sync.WaitGroup
	for fill := range byte(8) {
		writers.Go(func() {
			for range 20 {
				bucket.Put("key", bytes.Repeat([]byte{fill}, size))
				if data, ok := bucket.Get("key"); assert.True(t, ok) {
					assert.Equal(t, size, bytes.Count(data, data[:1]))
				}
			}
		})
	}
	writers.Wait()
}
