package charts

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// Chart is the content of a chart that was found.
type Chart struct {
	// Digest identifies the content, subcharts included, as Helm 3 reads it. A folder and the
	// archive packaged from it have the same one.
	Digest string

	// LaterValues holds the file and line of each values.yaml's second YAML document, which only Helm 4 reads.
	LaterValues []string
	// Resolved is the version that was chosen among those of an index or a registry, a git commit, or "".
	Resolved string

	laterDigests []string     // of those files
	loaded       *chart.Chart // never handed out, since rendering rewrites a chart
	folder       string       // where it was read from, if that was a folder
}

// DigestFor identifies what a version of Helm reads of the chart.
func (c *Chart) DigestFor(version helm.Version) string {
	if version != helm.V4 || len(c.laterDigests) == 0 {
		return c.Digest
	}
	return digestOf([]byte(c.Digest + strings.Join(c.laterDigests, "")))
}

// Version returns the version in Chart.yaml.
func (c *Chart) Version() string { return c.loaded.Metadata.Version }

// HasRemoteSchema reports whether checking the chart's values makes Helm download something.
func (c *Chart) HasRemoteSchema() bool { return helm.HasRemoteSchema(c.loaded) }

// Load returns a copy of the chart that the caller may change.
func (c *Chart) Load(version helm.Version) (*helm.Chart, error) { return version.Load(c.loaded.Raw) }

// filesOf returns a chart's files, as they are named in a folder.
func filesOf(loaded *chart.Chart, folder string) []*chart.File {
	files := make([]*chart.File, len(loaded.Raw))
	for i, file := range loaded.Raw {
		files[i] = &chart.File{Name: path.Join(folder, file.Name), Data: file.Data}
	}
	return files
}

func (c *Chart) findLaterValues(loaded *chart.Chart) {
	for _, file := range loaded.Raw {
		if file.Name != "values.yaml" {
			continue
		}
		if line := values.LaterDocument(file.Data); line > 0 {
			c.LaterValues = append(c.LaterValues, fmt.Sprintf("%s/values.yaml:%d", loaded.ChartFullPath(), line))
			c.laterDigests = append(c.laterDigests, digestOf(append([]byte(loaded.ChartFullPath()), file.Data...)))
		}
	}
	for _, subchart := range loaded.Dependencies() {
		c.findLaterValues(subchart)
	}
	slices.Sort(c.LaterValues)
	slices.Sort(c.laterDigests)
}

func newChart(loaded *chart.Chart, folder string) (*Chart, error) {
	digest, err := contentDigest(loaded)
	if err != nil {
		return nil, err
	}
	found := &Chart{Digest: digest, loaded: loaded, folder: folder}
	found.findLaterValues(loaded)
	return found, nil
}

func fromPath(source Source, path string) (*Chart, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if source.Verify {
			return nil, errors.New("a folder cannot be verified: only an archive has a signature")
		}
		loaded, err := loadFolder(path)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		return newChart(loaded, path)
	}
	packaged, err := archiveAt(path)
	if err != nil {
		return nil, err
	}
	return fromArchive(source, packaged)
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
