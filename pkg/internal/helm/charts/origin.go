package charts

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// origin is a place that has a packaged chart: a repository, a registry, a URL or a folder with an index.
type origin struct {
	// Source describes the chart to the lock. Its Get is not set.
	lockfile.Source

	// isFixed says that the address names one archive, so that no version is chosen.
	isFixed bool
	// filename is the archive's, if that is known without a request.
	filename string
	// get returns the archive of the version that a source asks for.
	get func(context.Context, Source) (archive, error)
}

// archive is a packaged chart.
type archive struct {
	data []byte
	// filename is the name by which its provenance file knows it, or "" for the one that packaging gives it.
	filename string
	// version is the one that was chosen, or "".
	version    string
	provenance func() ([]byte, error)
}

// fromOrigin returns the version that the lock has, or else the one that the source asks for.
func (f *Finder) fromOrigin(ctx context.Context, source Source, from origin) (*Chart, error) {
	getVersion := func(ctx context.Context, version string) (archive, error) {
		chosen := source
		if !from.isFixed {
			chosen.Version = cmp.Or(version, source.Resolved, source.Version)
		}
		return from.get(ctx, chosen)
	}
	var downloaded archive
	from.Get = func(ctx context.Context, version string) (_ lockfile.Content, err error) {
		if downloaded, err = getVersion(ctx, version); err == nil && downloaded.version == "" && lockfile.InForce(ctx) {
			var found *Chart
			if found, err = fromArchive(Source{}, archive{data: downloaded.data, filename: from.filename}); err == nil {
				downloaded.version = found.Version()
			}
		}
		return lockfile.Content{Version: downloaded.version, Data: downloaded.data}, err
	}
	content, err := lockfile.Get(ctx, from.Source)
	if err != nil {
		return nil, err
	}

	signature := lockfile.Source{
		Kind: lockfile.Signature, Name: from.Name, Wanted: content.Version, From: from.From, Folder: from.Folder,
	}
	signature.Get = func(ctx context.Context, _ string) (found lockfile.Content, err error) {
		if downloaded.provenance == nil {
			downloaded, err = getVersion(ctx, content.Version)
		}
		if err == nil {
			found.Data, err = downloaded.provenance()
		}
		return found, err
	}
	found, err := fromArchive(source, archive{
		data: content.Data, filename: cmp.Or(from.filename, downloaded.filename),
		provenance: func() ([]byte, error) {
			found, err := lockfile.Get(ctx, signature)
			return found.Data, err
		},
	})
	if err == nil && !from.isFixed {
		found.Resolved = content.Version
	}
	return found, err
}

// fromArchive asks for the provenance file only if the source asks for verification.
func fromArchive(source Source, packaged archive) (*Chart, error) {
	load := sync.OnceValues(func() (*chart.Chart, error) {
		loaded, err := loadArchive(packaged.data)
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid chart archive: %w", cmp.Or(packaged.filename, "it"), err)
		}
		return loaded, nil
	})
	if source.Verify {
		if packaged.filename == "" {
			loaded, err := load()
			if err != nil {
				return nil, err
			}
			packaged.filename = loaded.Name() + "-" + loaded.Metadata.Version + ".tgz"
		}
		signature, err := packaged.provenance()
		if err != nil {
			return nil, fmt.Errorf("verify %s: no provenance file: %w", packaged.filename, err)
		}
		if err := verify(packaged.filename, packaged.data, signature, source.keyring()); err != nil {
			return nil, fmt.Errorf("verify %s: %w", packaged.filename, err)
		}
	}
	loaded, err := load()
	if err != nil {
		return nil, err
	}
	return newChart(loaded, "")
}

// archiveAt reads an archive on this machine.
func archiveAt(path string) (archive, error) {
	data, err := textfile.ReadFileBytes(path, fetch.Archive.Limit())
	return archive{data: data, filename: filepath.Base(path), provenance: func() ([]byte, error) {
		return textfile.ReadFileBytes(path+".prov", textfile.MaxSize)
	}}, err
}

// fromGit reads a chart and its file:// dependencies while the repository's files are on disk.
func (f *Finder) fromGit(ctx context.Context, source Source) (found *Chart, err error) {
	repository := source.Git
	repository.Commit = source.Resolved
	commit, err := f.Git.Checkout(ctx, repository, func(path string) error {
		if found, err = fromPath(source, path); err == nil {
			found, err = f.withDependencies(ctx, found, source, 0)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	found.Resolved = commit
	return found, nil
}
