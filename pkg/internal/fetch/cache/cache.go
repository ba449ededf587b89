// Package cache keeps downloads between runs, in the user's cache folder.
//
// The cache only ever saves time: an entry that is missing, damaged or cannot
// be written is a miss, never an error. Processes may share it and be killed
// at any moment.
package cache

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// DirVariable names the environment variable that moves the cache.
const DirVariable = "KUBECTL_BOOTSTRAP_CACHE"

// partialPrefix starts the name of an entry that is still being written.
const partialPrefix = ".partial-"

// Bucket is a folder of the cache that holds one kind of entry.
type Bucket string

// The buckets.
const (
	// Replies holds bodies by URL, each after a line with its ETag and a line with its date.
	Replies Bucket = "http"
	// Archives holds files by their digest.
	Archives Bucket = "charts"
	// OLM holds OLM's release files by URL.
	OLM Bucket = "olm"
	// Mirrors has an empty entry for each place and digest of which it is known that the place has that file.
	Mirrors Bucket = "mirrors"
)

func buckets() []Bucket { return []Bucket{Replies, Archives, OLM, Mirrors} }

// maxSize is that of all buckets together.
const maxSize = 1 << 30

// Get returns what Put stored under key.
func (b Bucket) Get(key string) ([]byte, bool) {
	path, err := b.path(key)
	if err != nil {
		return nil, false
	}
	entry, err := os.ReadFile(path)
	if err != nil || len(entry) < crc32.Size {
		return nil, false
	}
	data := entry[crc32.Size:]
	if binary.BigEndian.Uint32(entry) != crc32.ChecksumIEEE(data) {
		return nil, false
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // The entries that were used last stay longest.
	return data, true
}

// Put stores the parts, joined, under key. Readers see the old entry or the new one.
func (b Bucket) Put(key string, parts ...[]byte) {
	if path, err := b.path(key); err == nil {
		_ = replace(path, parts)
		sweep(filepath.Dir(filepath.Dir(path)), maxSize)
	}
}

// sweep removes what killed processes have left half written, and then the least recently used
// entries beyond the limit. It goes by the names, since the user may have chosen a folder that holds more.
func sweep(root string, limit int64) {
	type entry struct {
		fs.FileInfo
		path string
	}
	var entries []entry
	paths, _ := fs.Glob(os.DirFS(root), "*/*") // The pattern is valid.
	for _, path := range paths {
		path = filepath.Join(root, path)
		info, err := os.Lstat(path)
		if err != nil || !slices.Contains(buckets(), Bucket(filepath.Base(filepath.Dir(path)))) {
			continue
		}
		if sum, err := hex.DecodeString(info.Name()); err == nil && len(sum) == sha256.Size {
			entries = append(entries, entry{info, path})
		} else if strings.HasPrefix(info.Name(), partialPrefix) && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(path)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return b.ModTime().Compare(a.ModTime()) })
	for _, found := range entries {
		if limit -= found.Size(); limit < 0 {
			_ = os.Remove(found.path)
		}
	}
}

func (b Bucket) path(key string) (string, error) {
	dir := os.Getenv(DirVariable)
	if dir == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(home, "kubectl-bootstrap")
	}
	name := sha256.Sum256([]byte(key))
	return filepath.Join(dir, string(b), hex.EncodeToString(name[:])), nil
}

// replace writes a checksum in place of calling fsync, which would cost more
// than many of the downloads that it saves.
func replace(path string, parts [][]byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), partialPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()

	var sum uint32
	for _, part := range parts {
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	err = binary.Write(file, binary.BigEndian, sum)
	for _, part := range parts {
		if err == nil {
			_, err = file.Write(part)
		}
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
