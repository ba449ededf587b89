package charts

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Chart is the content of a chart that was found.
type Chart struct {
	// Digest identifies the content, subcharts included. A folder and the
	// archive packaged from it have the same one.
	Digest string

	loaded *chart.Chart // never handed out, since Helm's actions rewrite a chart
	folder string       // where it was read from, if that was a folder
}

// Load returns a copy of the chart that the caller may change.
func (c *Chart) Load() (*chart.Chart, error) {
	return loader.LoadFiles(c.files(""))
}

func (c *Chart) files(prefix string) []*loader.BufferedFile {
	files := make([]*loader.BufferedFile, len(c.loaded.Raw))
	for i, file := range c.loaded.Raw {
		files[i] = &loader.BufferedFile{Name: prefix + file.Name, Data: file.Data}
	}
	return files
}

func newChart(loaded *chart.Chart, folder string) (*Chart, error) {
	for _, file := range loaded.Raw {
		if path.Dir(file.Name) == "charts" && path.Ext(file.Name) == ".tgz" &&
			strings.IndexAny(path.Base(file.Name), "_.") != 0 {
			if err := checkSum(file.Data); err != nil {
				return nil, fmt.Errorf("%s is not a valid chart archive: %w", file.Name, err)
			}
		}
	}
	digest, err := contentDigest(loaded)
	if err != nil {
		return nil, err
	}
	return &Chart{Digest: digest, loaded: loaded, folder: folder}, nil
}

func fromPath(source Source, path string) (*Chart, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if source.Verify {
			return nil, errors.New("a folder cannot be verified: give a signed archive, or turn verify off")
		}
		loaded, err := loader.LoadDir(path)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		return newChart(loaded, path)
	}
	archive, err := textfile.ReadFileBytes(path, fetch.Archive.Limit())
	if err != nil {
		return nil, err
	}
	return fromArchive(source, filepath.Base(path), archive, func() ([]byte, error) {
		return textfile.ReadFileBytes(path+".prov", textfile.MaxSize)
	})
}

// fromArchive calls provenance only if the source asks for verification.
func fromArchive(source Source, filename string, archive []byte, provenance func() ([]byte, error)) (*Chart, error) {
	if source.Verify {
		signature, err := provenance()
		if err != nil {
			return nil, fmt.Errorf("verify %s: no provenance file: %w", filename, err)
		}
		if err := verify(filename, archive, signature, source.keyring()); err != nil {
			return nil, fmt.Errorf("verify %s: %w", filename, err)
		}
	}
	loaded, err := loader.LoadArchive(bytes.NewReader(archive))
	if err == nil {
		err = checkSum(archive)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid chart archive: %w", filename, err)
	}
	return newChart(loaded, "")
}

// checkSum reads an archive to its end. Helm stops at the last file, before the checksum.
func checkSum(archive []byte) error {
	unpacker, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	unpacker.Multistream(false) // Some programs pad an archive with zeros.
	limit := 2 * loader.MaxDecompressedChartSize
	if _, err := io.CopyN(io.Discard, unpacker, limit); !errors.Is(err, io.EOF) {
		return cmp.Or(err, fmt.Errorf("unpacked, it is larger than the limit of %d MiB", limit>>20))
	}
	return nil
}

// contentDigest covers what rendering can see. Packaging reformats Chart.yaml
// and unpacks subcharts, so the files themselves would not do.
func contentDigest(c *chart.Chart) (string, error) {
	content := struct {
		Metadata  *chart.Metadata
		Values    map[string]any
		Schema    []byte
		Files     map[string]string
		Subcharts []string
	}{Metadata: c.Metadata, Values: c.Values, Schema: c.Schema, Files: map[string]string{}}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		content.Files[file.Name] = digestOf(file.Data)
	}
	for _, subchart := range c.Dependencies() {
		digest, err := contentDigest(subchart)
		if err != nil {
			return "", err
		}
		content.Subcharts = append(content.Subcharts, digest)
	}
	slices.Sort(content.Subcharts)
	encoded, err := json.Marshal(content)
	return digestOf(encoded), err
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}
