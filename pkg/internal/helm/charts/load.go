package charts

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Helm's loader parses a chart's YAML with no limit, and unpacks its subcharts with no checksum. So both come first.

func loadFolder(folder string) (*chart.Chart, error) {
	if err := checkFolder(folder, 0); err != nil {
		return nil, err
	}
	return loader.LoadDir(folder)
}

func loadArchive(archive []byte) (*chart.Chart, error) {
	files, err := unpack(archive, 0)
	if err != nil {
		return nil, err
	}
	return loader.LoadFiles(files)
}

// checkFolder leaves what it cannot read to Helm's loader, which knows whether .helmignore lists it.
func checkFolder(folder string, depth int) error {
	for _, dir := range []string{"", "charts"} {
		entries, _ := os.ReadDir(filepath.Join(folder, dir))
		for _, entry := range entries {
			name, file := path.Join(dir, entry.Name()), filepath.Join(folder, dir, entry.Name())
			var err error
			if check := checkFor(name); check != nil {
				if data, unreadable := textfile.ReadFileBytes(file, fetch.Archive.Limit()); unreadable == nil {
					err = check(data, depth)
				}
			} else if dir != "" && depth < maxDepth && !isHidden(name) {
				err = checkFolder(file, depth+1)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil
}

func unpack(archive []byte, depth int) ([]*loader.BufferedFile, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("its subcharts are nested deeper than the limit of %d", maxDepth)
	}
	files, err := loader.LoadArchiveFiles(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if check := checkFor(file.Name); check != nil {
			if err := check(file.Data, depth); err != nil {
				return nil, fmt.Errorf("%s: %w", file.Name, err)
			}
		}
	}
	return files, checkSum(archive)
}

// checkFor returns the check for a file that Helm's loader parses or unpacks, and nil for any other.
func checkFor(name string) func(data []byte, depth int) error {
	parts := strings.Split(name, "/")
	for len(parts) > 2 && parts[0] == "charts" && !isHidden(parts[1]) {
		parts = parts[2:]
	}
	switch name = path.Join(parts...); name {
	case "Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml":
		return func(data []byte, _ int) error { return new(object.Budget).Spend(data) }
	}
	if path.Dir(name) != "charts" || path.Ext(name) != ".tgz" || isHidden(name) {
		return nil
	}
	return func(data []byte, depth int) error {
		if _, err := unpack(data, depth+1); err != nil {
			return fmt.Errorf("not a valid chart archive: %w", err)
		}
		return nil
	}
}

// isHidden reports whether Helm passes over an entry of charts/.
func isHidden(name string) bool { return strings.IndexAny(path.Base(name), "_.") == 0 }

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
