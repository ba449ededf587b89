package charts

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// maxDepth ends a cycle of file:// dependencies.
const maxDepth = 16

// withDependencies adds the declared dependencies that charts/ lacks.
func (f *Finder) withDependencies(ctx context.Context, parent *Chart, source Source, depth int) (*Chart, error) {
	missing := missingDependencies(parent.loaded)
	// Helm checks the top chart alone, so a published subchart may lack one.
	if len(missing) == 0 || depth > 0 && parent.folder == "" {
		return parent, nil
	}
	if !source.DependencyUpdate {
		names := make([]string, len(missing))
		for i, dependency := range missing {
			names[i] = dependency.Name
		}
		return nil, fmt.Errorf(
			"charts/ lacks the dependencies %s: use %s, or run \"helm dependency build\"",
			list(names),
			settings.Enabled(ctx, "dependencyUpdate"),
		)
	}
	if depth == maxDepth {
		return nil, errors.New("the dependencies form a cycle")
	}

	files := parent.files("")
	added := map[string]bool{}
	for _, dependency := range missing {
		found, err := f.findDependency(ctx, parent, dependency, source, depth+1)
		if err != nil {
			return nil, fmt.Errorf("dependency %q: %w", dependency.Name, err)
		}
		if folder := "charts/" + found.loaded.Name() + "-" + found.loaded.Metadata.Version + "/"; !added[folder] {
			added[folder] = true
			files = append(files, found.files(folder)...)
		}
	}
	loaded, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	return newChart(loaded, parent.folder)
}

func missingDependencies(c *chart.Chart) []*chart.Dependency {
	return slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(wanted *chart.Dependency) bool {
		return slices.ContainsFunc(c.Dependencies(), func(present *chart.Chart) bool { return present.Name() == wanted.Name })
	})
}

func (f *Finder) findDependency(
	ctx context.Context,
	parent *Chart,
	dependency *chart.Dependency,
	from Source,
	depth int,
) (*Chart, error) {
	source := from
	source.Chart, source.Repository, source.Version = dependency.Name, dependency.Repository, lockedVersion(
		parent.loaded.Lock,
		dependency,
	)
	source.Verify = false
	if !from.PassCredentials && !fetch.SameOrigin(from.Repository, dependency.Repository) {
		source.Username, source.Password = "", ""
	}

	if path, ok := strings.CutPrefix(dependency.Repository, "file://"); ok {
		if parent.folder == "" {
			return nil, fmt.Errorf(
				"an archive cannot refer to %s: package the chart with its dependencies",
				dependency.Repository,
			)
		}
		path, err := filepath.Abs(Source{Dir: parent.folder}.path(path))
		if err != nil {
			return nil, err
		}
		source.Chart, source.Repository = path, ""
	} else if !isURL(dependency.Repository) {
		if dependency.Repository == "" {
			return nil, errors.New("it is not in charts/ and names no repository")
		}
		configured, err := configuredRepository(
			source,
			strings.TrimPrefix(strings.TrimPrefix(dependency.Repository, "@"), "alias:"),
		)
		if err != nil {
			return nil, err
		}
		return f.fromRepository(ctx, source, configured, dependency.Name)
	}

	found, err := f.find(ctx, source, depth)
	if err == nil && found.folder != "" && !satisfies(found.loaded.Metadata.Version, dependency.Version) {
		return nil, fmt.Errorf(
			"%s has version %s, not %s",
			dependency.Repository,
			found.loaded.Metadata.Version,
			dependency.Version,
		)
	}
	return found, err
}

// lockedVersion prefers the lock file's choice while that still fits, so that
// a rerun does not move to whatever was published since.
func lockedVersion(lock *chart.Lock, dependency *chart.Dependency) string {
	if lock != nil {
		for _, locked := range lock.Dependencies {
			if locked != nil && locked.Name == dependency.Name && satisfies(locked.Version, dependency.Version) {
				return locked.Version
			}
		}
	}
	return dependency.Version
}
