package charts

import (
	"encoding/json"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
)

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

// hasOutdatedLock reports whether Chart.yaml is known to have changed since Chart.lock was written. The digest of
// Helm 2's lock, and one over a repository's name, cannot be worked out from the chart alone.
func hasOutdatedLock(loaded *chart.Chart) bool {
	declared := loaded.Metadata.Dependencies
	named := func(dependency *chart.Dependency) bool {
		return dependency.Repository != "" && !isURL(dependency.Repository)
	}
	if loaded.Lock == nil || loaded.Metadata.APIVersion == chart.APIVersionV1 || slices.ContainsFunc(declared, named) {
		return false
	}
	both, err := json.Marshal([][]*chart.Dependency{declared, loaded.Lock.Dependencies})
	return err == nil && digestOf(both) != loaded.Lock.Digest
}
