package olm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// WithFiles sets the client that downloads the release's files.
func (o *OLM) WithFiles(files *fetch.Client) *OLM {
	o.files = files
	return o
}

// Downloads implements engine.Downloader. It gets the release that a cluster without OLM would.
func (o *OLM) Downloads(*engine.Env) []engine.Part {
	return []engine.Part{{
		Field: "olm.version", Needs: []string{"olm.version", "olm.source"},
		Read: func(ctx context.Context) error {
			_, err := o.release(ctx, cmp.Or(o.spec.Version, spec.DefaultOLMVersion))
			return err
		},
	}}
}

// locked returns the objects of one file, in the version that the lock has for wanted, if there is a lock.
func (m mirror) locked(ctx context.Context, wanted, file string) (objects []*object.Object, version string, err error) {
	source := lockfile.Source{Kind: lockfile.OLM, Name: file, Wanted: wanted, From: cmp.Or(m.location, upstream)}
	if m.isFolder() {
		source.Folder = m.location
	}
	var parsed []byte
	source.Get = func(ctx context.Context, tag string) (found lockfile.Content, err error) {
		if found.Version = cmp.Or(tag, wanted); found.Version == latest {
			found.Version = cmp.Or(m.resolved, m.latestTag())
		}
		if found.Data, objects, err = m.read(ctx, found.Version, file); err == nil && file == olmFile {
			found.Version = versionOf(object.ByRef(objects)[serverCSV()])
		}
		parsed = found.Data
		return found, err
	}
	source.Versions = m.versions
	content, err := lockfile.Get(ctx, source)
	if err == nil && !bytes.Equal(content.Data, parsed) {
		objects, err = m.parse(ctx, content.Version, file, content.Data)
	}
	return objects, content.Version, err
}

// versions returns those of a folder, or the latest of a server. A mirror need not have that.
func (m mirror) versions(ctx context.Context) ([]string, error) {
	if m.isFolder() {
		return m.tags(), nil
	}
	_, objects, err := m.read(ctx, latest, olmFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return []string{versionOf(object.ByRef(objects)[serverCSV()])}, nil
}
