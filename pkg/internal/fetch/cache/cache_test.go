package cache

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const bucket = Archives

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

func TestWhatAKilledProcessLeftIsSwept(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(DirVariable, dir)
	bucket.Put("kept", []byte("old"))
	kept, _ := bucket.path("kept")
	abandoned, growing := filepath.Join(dir, string(bucket), partialPrefix+"1"), filepath.Join(dir, string(bucket),
		partialPrefix+"2")
	yesterday := time.Now().AddDate(0, 0, -1)
	require.NoError(t, errors.Join(os.WriteFile(abandoned, nil, 0o600), os.WriteFile(growing, nil, 0o600),
		os.Chtimes(abandoned, yesterday, yesterday), os.Chtimes(kept, yesterday, yesterday)))

	bucket.Put("other", []byte("new"))

	assert.NoFileExists(t, abandoned)
	assert.FileExists(t, growing)
	assert.FileExists(t, kept)
}

func TestTheLeastRecentlyUsedEntriesGoBeyondTheLimit(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(DirVariable, dir)
	for age, key := range []string{"new", "unused", "used"} {
		bucket.Put(key, make([]byte, 96))
		path, _ := bucket.path(key)
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -1-age)))
	}
	theirs := filepath.Join(dir, string(bucket), "notes")
	require.NoError(t, os.WriteFile(theirs, make([]byte, 1000), 0o600))
	bucket.Get("used")

	sweep(dir, 200)

	for key, stays := range map[string]bool{"new": true, "used": true, "unused": false} {
		_, found := bucket.Get(key)
		assert.Equal(t, stays, found, key)
	}
	assert.FileExists(t, theirs)
}
