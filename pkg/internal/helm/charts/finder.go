// Package charts finds, verifies and caches Helm charts.
//
// It reads the user's Helm and Docker settings and changes none of them.
package charts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/git"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// Finder finds charts, and fetches each index and chart once in its life.
// It is safe for concurrent use.
type Finder struct {
	// Files and Git also serve a run's other downloads.
	Files *fetch.Client
	Git   *git.Client

	indexes *parallel.Memo[remote, *index]
	// located holds charts as they were found, and whole those with their dependencies.
	located *parallel.Memo[Source, *Chart]
	whole   parallel.Memo[Source, *Chart]
}

// NewFinder returns a Finder for one run.
func NewFinder() *Finder {
	return (&Finder{Files: &fetch.Client{}, Git: &git.Client{}, indexes: &parallel.Memo[remote, *index]{}}).WithoutCharts()
}

// WithoutCharts returns a Finder that shares the downloads of this one, and asks the lock about each chart again.
func (f *Finder) WithoutCharts() *Finder {
	return &Finder{Files: f.Files, Git: f.Git, indexes: f.indexes, located: &parallel.Memo[Source, *Chart]{}}
}

// ForAnotherEnvironment returns a Finder that shares the charts of this one. It looks for their dependencies again,
// since a repository's name may stand for another URL there.
func (f *Finder) ForAnotherEnvironment() *Finder {
	return &Finder{Files: f.Files, Git: f.Git, indexes: f.indexes, located: f.located}
}

// Find returns the chart that source names, with all its dependencies.
func (f *Finder) Find(ctx context.Context, source Source) (*Chart, error) {
	source = source.normalized()
	return f.whole.Get(ctx, source, func() (*Chart, error) {
		if source.Git.URL != "" {
			return f.fromGit(ctx, source)
		}
		found, err := f.find(ctx, source, 0)
		if err != nil {
			return nil, fmt.Errorf("chart %q: %w", fetch.Redacted(source.Chart), err)
		}
		return found, nil
	})
}

// find is Find for a chart that is depth dependencies below the one asked for.
func (f *Finder) find(ctx context.Context, source Source, depth int) (*Chart, error) {
	found, err := f.located.Get(ctx, source, func() (*Chart, error) { return f.locate(ctx, source) })
	if err != nil {
		return nil, err
	}
	whole, err := f.withDependencies(ctx, found, source, depth)
	if err == nil && whole != found {
		whole.Resolved = found.Resolved
	}
	return whole, err
}

// locate gives repository and chart the meaning that helm_release gives them,
// except that a repository's URL wins over a local folder of the chart's name.
func (f *Finder) locate(ctx context.Context, source Source) (*Chart, error) {
	name, repository := source.Chart, source.Repository
	switch {
	case name == "":
		return nil, errors.New("give a chart's name, path or URL")
	case isOCI(name):
		return f.fromRegistry(ctx, source, name)
	case isURL(name):
		return f.fromURL(ctx, source, name)
	case isOCI(repository):
		return f.fromRegistry(ctx, source, strings.TrimSuffix(repository, "/")+"/"+name)
	case isURL(repository):
		return f.fromRepository(
			ctx,
			source,
			name,
			repository,
			func() (remote, error) { return source.remote(repository), nil },
		)
	case filepath.Base(repository) == "index.yaml":
		return nil, fmt.Errorf("a repository is the folder that has the index.yaml: give %s", filepath.Dir(repository))
	case repository != "" && !strings.Contains(name, "/"):
		// A chart that has the name in that folder comes before the folder's index.
		if folder := source.path(repository); exists(folder, "index.yaml") && !isChart(filepath.Join(folder, name)) {
			return f.fromIndexedFolder(ctx, source, folder)
		}
		name = repository + "/" + name
	}

	path := source.path(name)
	_, err := os.Stat(path)
	if err == nil {
		found, err := fromPath(source, path)
		if err == nil && !satisfies(found.Version(), source.Version) {
			// Helm and helm_release accept this without a word, so scripts have it.
			progress.Warn(ctx, "%s is version %s, and %s asks for %s; that only chooses among the versions in an index",
				path, found.Version(), settings.Name(ctx, "version"), source.Version)
		}
		return found, err
	}
	if filepath.IsAbs(name) || strings.HasPrefix(name, ".") {
		return nil, fmt.Errorf("read %s: %w", path, errors.Unwrap(err))
	}
	alias, name, ok := strings.Cut(name, "/")
	if !ok {
		return nil, fmt.Errorf("%s does not exist; for a chart in a repository, set %s too", path,
			settings.Name(ctx, "repository"))
	}
	return f.fromRepository(ctx, source, name, "@"+alias, func() (remote, error) {
		configured, err := configuredRepository(source, alias)
		if err != nil {
			err = fmt.Errorf("%s does not exist, and %w", path, err)
		}
		return configured, err
	})
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// isChart reports whether a path is an archive or a chart's folder.
func isChart(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (!info.IsDir() || exists(path, "Chart.yaml"))
}
