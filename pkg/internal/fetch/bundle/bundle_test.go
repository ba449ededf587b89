package bundle

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// fixture was written by the first version that had bundles. It must never be made again.
const fixture = "testdata/format-1.tar"

func TestFormat1Opens(t *testing.T) {
	opened := open(t, fixture)
	assert.Equal(t, lockText, string(opened.Lock()))
	assert.Equal(t, "a chart", string(must(opened.Read(digestOf("a chart")))))
	_, err := opened.Read(digestOf("another"))
	assert.ErrorIs(t, err, fs.ErrNotExist)

	n := newNetwork(t)
	mirrors, err := opened.Push(t.Context(), "in.example", n.access())
	require.NoError(t, err)
	assert.Equal(t, images.Mirrors{"a.example": "in.example/a"}, mirrors)
	assert.NoError(t, validate.Image(must(n.get("in.example/a/app:1").Image())))
}

type member struct {
	tar.Header
	content string
}

func membersOf(data []byte) (all []member) {
	archive := tar.NewReader(bytes.NewReader(data))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		all = append(all, member{*header, string(must(io.ReadAll(archive)))})
	}
	return all
}

func pack(members []member) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, next := range members {
		next.Size = int64(len(next.content))
		_ = archive.WriteHeader(&next.Header)
		_, _ = io.WriteString(archive, next.content)
	}
	_ = archive.Close()
	return data.Bytes()
}

func saved(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "bundle.tar")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestOpenRefuses(t *testing.T) {
	whole := must(os.ReadFile(fixture))
	members := membersOf(whole)
	with := func(header tar.Header) []byte { return pack(append(slices.Clone(members), member{Header: header})) }
	replacing := func(before, after string) []byte { return bytes.Replace(whole, []byte(before), []byte(after), 1) }
	for _, test := range []struct {
		says string
		data []byte
	}{
		{"leads out of the archive", with(tar.Header{Name: "blobs/../../x"})},
		{"leads out of the archive", with(tar.Header{Name: "/x"})},
		{"leads out of the archive", with(tar.Header{Name: `..\x`})},
		{"is a link", with(tar.Header{Name: "x", Typeflag: tar.TypeSymlink, Linkname: "y"})},
		{"is a link", with(tar.Header{Name: "x", Typeflag: tar.TypeLink, Linkname: indexFile})},
		{"twice", with(tar.Header{Name: "./" + indexFile})},
		{"not an uncompressed tar", []byte("steps: []")},
		{`not made by "bundle create"`, pack(members[:len(members)-1])},
		{"has format 2, and this version reads up to format 1", replacing(`format":"1"`, `format":"2"`)},
		{"is damaged", replacing(lockText, strings.ToUpper(lockText))},
		{"is damaged", replacing("a.example/app:1", "a.example/app:2")},
		{"is damaged after byte", replacing(layoutFile, "OCI-layout")},
	} {
		_, err := Open(saved(t, test.data))
		assert.ErrorContains(t, err, test.says)
	}
	for size := 0; size < len(whole); size += blockSize / 2 {
		_, err := Open(saved(t, whole[:size]))
		assert.Error(t, err, "cut at %d", size)
	}
	for i, missing := range members {
		if _, isBlob := digestAt(missing.Name); isBlob {
			_, err := Open(saved(t, pack(slices.Delete(slices.Clone(members), i, i+1))))
			assert.ErrorContains(t, err, "it lacks sha256:")
		}
	}
}

func TestDamageIsFoundBeforeAnyUse(t *testing.T) {
	members := membersOf(must(os.ReadFile(fixture)))
	n := newNetwork(t)
	for i, original := range members {
		digest, isBlob := digestAt(original.Name)
		if !isBlob {
			continue
		}
		damaged := slices.Clone(members)
		damaged[i].content = "X" + original.content[1:]
		opened, err := Open(saved(t, pack(damaged)))
		if err == nil {
			_, err = opened.Read(digest.String())
			assert.ErrorContains(t, err, "is damaged")
			_, err = opened.Push(t.Context(), "in.example", n.access())
			require.NoError(t, opened.Close())
		}
		assert.ErrorContains(t, err, digest.String()+" is damaged")
		assert.Empty(t, n.sent())
	}
}

func TestABundleThatTarHasPackedAgainOpens(t *testing.T) {
	members := membersOf(must(os.ReadFile(fixture)))
	slices.Reverse(members)
	for i := range members {
		members[i].Name = "./" + members[i].Name
	}
	members = append(members, member{Header: tar.Header{Name: "./", Typeflag: tar.TypeDir}})
	assert.Equal(t, lockText, string(open(t, saved(t, pack(members))).Lock()))
}
