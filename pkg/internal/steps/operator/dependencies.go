package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
)

// dependenciesOf returns the CSVs that one needs, directly or through each other, but for those being upgraded away.
func (s *site) dependenciesOf(csv *object.Object) []*object.Object {
	needed := withDependencies([]bundle{bundleOf(csv)}, s.installedBundles())[1:]
	return slices.DeleteFunc(slices.Clone(s.otherCSVs), func(other *object.Object) bool {
		return isReplaced(other) || !includes(needed, other.GetName())
	})
}

// missingDependencies says what a CSV, or a dependency of it, needs and lacks. OLM does not install that again.
func (s *site) missingDependencies(csv *object.Object) (faults []string) {
	installed := s.installedBundles()
	if slices.ContainsFunc(installed, func(b bundle) bool { return b.pkg == "" }) {
		return nil // one that was installed by hand may provide anything
	}
	for _, b := range withDependencies([]bundle{bundleOf(csv)}, installed) {
		for _, required := range b.requirements {
			if required.name != "" && !slices.ContainsFunc(installed, required.isMetBy) {
				faults = append(faults, fmt.Sprintf("%s needs %s, which no operator in the namespace provides", b.csv,
					required.name))
			}
		}
	}
	return faults
}

// dependents names the operators that need the package, and have no other for that.
func (s *site) dependents() (packages []string) {
	var others []bundle
	for _, csv := range s.otherCSVs {
		if csv.GetDeletionTimestamp() == nil {
			others = append(others, bundleOf(csv))
		}
	}
	for _, other := range others {
		if slices.ContainsFunc(s.csvs, func(csv *object.Object) bool { return other.needs(bundleOf(csv), others...) }) {
			packages = append(packages, other.pkg)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(packages)))
}

// considerDependents refuses to remove an operator that another needs. A file only warns, since it may be removing
// that one too, and need not know their order.
func (o *Operator) considerDependents(ctx context.Context, here *site, force bool) error {
	switch dependents := strings.Join(here.dependents(), ", "); {
	case dependents == "":
	case force || o.IsInFile:
		progress.Warn(ctx, "%s is a dependency of %s, and OLM will not install it again", o.spec.Package, dependents)
	default:
		return fmt.Errorf("%s is a dependency of %s; uninstall what depends on it first, or --force would remove it anyway",
			o.spec.Package, dependents)
	}
	return nil
}

// awaitDependencies is needed because a CSV succeeds as soon as its dependencies' CRDs exist.
func (f follower) awaitDependencies(ctx context.Context, csv *object.Object) error {
	if !f.env.Wait || len(bundleOf(csv).requirements) == 0 {
		return nil
	}
	here, err := readSite(ctx, f.env.Cluster, f.spec.Namespace, f.spec.Package)
	if err != nil {
		return err
	}
	for _, fault := range here.missingDependencies(csv) {
		progress.Warn(ctx, "%s", fault)
	}
	var goals []await.Goal
	for _, dependency := range here.dependenciesOf(csv) {
		goals = append(goals, await.Goal{Object: dependency, Rule: dependencySettles})
	}
	if err := f.env.Waiter.Until(ctx, goals...); err != nil {
		return fmt.Errorf("a dependency of %s does not work: %w", f.spec.Package, err)
	}
	return nil
}

// dependencySettles is csvSettles for a CSV whose install modes nobody has checked against the OperatorGroup.
func dependencySettles(csv *object.Object) ready.Verdict {
	verdict := csvSettles(csv)
	verdict.Failed = verdict.Failed || verdict.Reason == "UnsupportedOperatorGroup"
	return verdict
}
