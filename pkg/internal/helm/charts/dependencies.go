package charts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/git"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// maxDepth ends a cycle of file:// dependencies.
const maxDepth = 16

// withDependencies adds the declared dependencies that charts/ lacks, or has in the wrong version.
func (f *Finder) withDependencies(ctx context.Context, parent *Chart, source Source, depth int) (*Chart, error) {
	declared, present := parent.loaded.Metadata.Dependencies, slices.Clone(parent.loaded.Dependencies())
	if parent.folder != "" {
		present = withoutStale(ctx, present, parent.loaded, source.DependencyUpdate)
	}
	if parent.folder != "" && source.DependencyUpdate && source.Git == (git.Source{}) && lockfile.InForce(ctx) {
		present = withoutDownloaded(present, parent.loaded)
	}
	missing := slices.DeleteFunc(slices.Clone(declared), func(wanted *chart.Dependency) bool {
		// Under another alias, a chart may be wanted in a second version.
		anyVersion := !source.DependencyUpdate || parent.folder == "" || wanted.Repository == ""
		return slices.ContainsFunc(present, func(subchart *chart.Chart) bool {
			return subchart.Name() == wanted.Name &&
				(anyVersion || satisfies(subchart.Metadata.Version, lockedVersion(parent.loaded.Lock, wanted)))
		})
	})
	// Helm checks the top chart alone, so a published subchart may lack one.
	if len(missing) == 0 || depth > 0 && parent.folder == "" {
		return parent, nil
	}
	if !source.DependencyUpdate {
		names := make([]string, len(missing))
		for i, dependency := range missing {
			names[i] = dependency.Name
		}
		return nil, fmt.Errorf("charts/ lacks the dependencies %s: use %s, or run \"helm dependency build\"", list(names),
			settings.Enabled(ctx, "dependencyUpdate"))
	}
	if depth == maxDepth {
		return nil, errors.New("the dependencies form a cycle")
	}

	if parent.folder != "" {
		present = withoutUndeclared(ctx, present, parent.loaded)
	}
	if hasOutdatedLock(parent.loaded) {
		progress.Warn(ctx, `the Chart.lock of %s is out of date, and its versions are used where they still fit; `+
			`"helm dependency update" renews it`, parent.loaded.Name())
	}
	for _, dependency := range missing {
		found, err := f.findDependency(ctx, parent, dependency, source, depth+1)
		if err != nil {
			return nil, fmt.Errorf("dependency %q: %w", dependency.Name, err)
		}
		present = append(present, found.loaded)
	}
	loaded, err := withSubcharts(parent.loaded, present)
	if err != nil {
		return nil, err
	}
	return newChart(loaded, parent.folder)
}

// withoutStale drops, or else warns of, the subcharts that a chart wants from a repository in another version.
func withoutStale(
	ctx context.Context,
	present []*chart.Chart,
	parent *chart.Chart,
	update bool,
) []*chart.Chart {
	return slices.DeleteFunc(present, func(subchart *chart.Chart) bool {
		var wanted, by string
		for _, dependency := range parent.Metadata.Dependencies {
			if dependency.Name != subchart.Name() {
				continue
			}
			if wanted, by = lockedVersion(parent.Lock, dependency), "Chart.lock"; wanted == dependency.Version {
				by = "Chart.yaml"
			}
			if dependency.Repository == "" || satisfies(subchart.Metadata.Version, wanted) {
				return false
			}
		}
		if wanted != "" && !update {
			progress.Warn(ctx, "charts/ has %s %s, and %s asks for %s; use %s to replace it",
				subchart.Name(), subchart.Metadata.Version, by, wanted, settings.Enabled(ctx, "dependencyUpdate"))
		}
		return wanted != "" && update
	})
}

// withoutDownloaded drops the archives that "helm dependency update" has left, so that the lock decides on those
// dependencies on every machine.
func withoutDownloaded(present []*chart.Chart, parent *chart.Chart) []*chart.Chart {
	return slices.DeleteFunc(present, func(subchart *chart.Chart) bool {
		return !isFolderIn(parent, subchart) &&
			slices.ContainsFunc(parent.Metadata.Dependencies, func(dependency *chart.Dependency) bool {
				return dependency.Name == subchart.Name() && dependency.Repository != ""
			})
	})
}

// withoutUndeclared drops the archives that Chart.yaml does not name, which Helm deletes when it downloads others.
func withoutUndeclared(ctx context.Context, present []*chart.Chart, parent *chart.Chart) []*chart.Chart {
	return slices.DeleteFunc(present, func(subchart *chart.Chart) bool {
		declared := slices.ContainsFunc(parent.Metadata.Dependencies, func(dependency *chart.Dependency) bool {
			return dependency.Name == subchart.Name()
		})
		if declared || isFolderIn(parent, subchart) {
			return false
		}
		progress.Warn(ctx, "leaving out the archive of %s in charts/, which is not among the dependencies in Chart.yaml",
			subchart.Name())
		return true
	})
}

// isFolderIn tells by its Chart.yaml, since Helm's loader does not keep where it found a subchart.
func isFolderIn(parent, subchart *chart.Chart) bool {
	own := slices.IndexFunc(subchart.Raw, func(file *chart.File) bool { return file.Name == "Chart.yaml" })
	return slices.ContainsFunc(parent.Raw, func(file *chart.File) bool {
		inFolder, _ := path.Match("charts/*/Chart.yaml", file.Name)
		return inFolder && bytes.Equal(file.Data, subchart.Raw[own].Data)
	})
}

// withSubcharts returns a chart with others in its charts/ folder.
func withSubcharts(parent *chart.Chart, subcharts []*chart.Chart) (*chart.Chart, error) {
	files := slices.DeleteFunc(filesOf(parent, ""), func(file *chart.File) bool {
		return strings.HasPrefix(file.Name, "charts/") && path.Ext(file.Name) != ".prov"
	})
	added := map[string]bool{}
	for _, subchart := range subcharts {
		if folder := "charts/" + subchart.Name() + "-" + subchart.Metadata.Version; !added[folder] {
			added[folder] = true
			files = append(files, filesOf(subchart, folder)...)
		}
	}
	return helm.V3.Load(files)
}

func (f *Finder) findDependency(
	ctx context.Context,
	parent *Chart,
	dependency *chart.Dependency,
	from Source,
	depth int,
) (*Chart, error) {
	source := from
	source.Git, source.Resolved = git.Source{}, ""
	source.Chart, source.Repository = dependency.Name, dependency.Repository
	source.Version, source.Verify = lockedVersion(parent.loaded.Lock, dependency), false
	if !from.PassCredentials && !fetch.SameOrigin(from.Repository, dependency.Repository) {
		source.Username, source.Password = "", ""
	}

	source, err := inNamedRepository(ctx, source)
	if err != nil {
		return nil, err
	}

	if folder, ok := strings.CutPrefix(dependency.Repository, "file://"); ok {
		if parent.folder == "" {
			return nil, fmt.Errorf("an archive cannot refer to %s: package the chart with its dependencies",
				dependency.Repository)
		}
		folder, err := filepath.Abs(Source{Dir: parent.folder}.path(folder))
		if err != nil {
			return nil, err
		}
		source.Chart, source.Repository, source.Version = folder, "", ""
	} else if !isURL(dependency.Repository) && source.Repository == dependency.Repository {
		if dependency.Repository == "" {
			return nil, errors.New("it is not in charts/ and names no repository")
		}
		alias := aliasOf(dependency.Repository)
		return f.fromRepository(ctx, source, dependency.Name, "@"+alias, func() (remote, error) {
			return configuredRepository(source, alias)
		})
	}
	found, err := f.find(ctx, source, depth)
	if err == nil && found.folder != "" && !satisfies(found.loaded.Metadata.Version, dependency.Version) {
		return nil, fmt.Errorf("%s has version %s, not %s", dependency.Repository, found.loaded.Metadata.Version,
			dependency.Version)
	}
	return found, err
}
