package main

import (
	"bufio"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	chartName    = "app"
	chartVersion = "1.0.0"
	// versionsPerChart and indexEntry are in the proportions of large public repositories.
	versionsPerChart = 100
	indexEntry       = `  - annotations:
      category: Infrastructure
      images: |
        - name: %[1]s
          image: example.com/images/%[1]s:%[2]s
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: %[2]s
    created: "2024-05-17T08:12:45.123456789Z"
    dependencies:
    - name: common
      repository: https://example.com/charts
      version: 2.x.x
    description: One of the many charts that make this index as large as those of
      the public repositories, with a description that takes more than a line.
    digest: %[3]x
    home: https://example.com/%[1]s
    icon: https://example.com/icons/%[1]s.png
    keywords:
    - benchmark
    - %[1]s
    maintainers:
    - name: The chart's maintainers
      url: https://example.com
    name: %[1]s
    sources:
    - https://example.com/sources/%[1]s
    urls:
    - %[1]s-%[2]s.tgz
    version: %[2]s
`
)

// serveRepository serves the chart on loopback, with an index of the given size.
// Like a static host it compresses for those who ask, and answers conditional requests.
func (l *lab) serveRepository(ctx context.Context, indexBytes int) (*httptest.Server, error) {
	dir, err := os.MkdirTemp(l.scratch, "repository-")
	if err != nil {
		return nil, err
	}
	if _, err := output(exec.CommandContext(ctx, l.tools["helm3"], "package", l.chart, "--destination", dir)); err != nil {
		return nil, err
	}
	archive, err := os.ReadFile(filepath.Join(dir, chartName+"-"+chartVersion+".tgz"))
	if err != nil {
		return nil, err
	}
	if err := writeIndexFiles(filepath.Join(dir, "index.yaml"), sha256.Sum256(archive), indexBytes); err != nil {
		return nil, err
	}
	files := http.FileServer(http.Dir(dir))
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
			w.Header().Set("Content-Encoding", "gzip")
			r.URL.Path += ".gz"
		}
		files.ServeHTTP(w, r)
	})), nil
}

func writeIndexFiles(path string, digest [sha256.Size]byte, size int) error {
	plain, plainErr := os.Create(path)
	packed, packedErr := os.Create(path + ".gz")
	if err := errors.Join(plainErr, packedErr); err != nil {
		return err
	}
	packer := gzip.NewWriter(packed)
	both := bufio.NewWriter(io.MultiWriter(plain, packer))
	writeIndex(both, digest, size)
	// A client may not trust the date of a file that has only just been written.
	yesterday := time.Now().AddDate(0, 0, -1)
	return errors.Join(both.Flush(), packer.Close(), plain.Close(), packed.Close(),
		os.Chtimes(plain.Name(), yesterday, yesterday), os.Chtimes(packed.Name(), yesterday, yesterday))
}

// writeIndex leaves errors to the caller's Flush. The wanted chart comes last.
func writeIndex(w *bufio.Writer, digest [sha256.Size]byte, size int) {
	_, _ = w.WriteString("apiVersion: v1\nentries:\n")
	for chart := 0; size > 0; chart++ {
		name := fmt.Sprintf("chart-%04d", chart)
		_, _ = fmt.Fprintf(w, "  %s:\n", name)
		for minor := versionsPerChart; minor > 0; minor-- {
			version := fmt.Sprintf("1.%d.0", minor)
			written, _ := fmt.Fprintf(w, indexEntry, name, version, sha256.Sum256([]byte(name+version)))
			size -= max(written, 1)
		}
	}
	_, _ = fmt.Fprintf(w, "  %s:\n", chartName)
	for minor := versionsPerChart - 1; minor >= 0; minor-- {
		_, _ = fmt.Fprintf(w, indexEntry, chartName, fmt.Sprintf("1.%d.0", minor), digest)
	}
	_, _ = w.WriteString("generated: \"2024-05-17T08:12:45Z\"\n")
}
