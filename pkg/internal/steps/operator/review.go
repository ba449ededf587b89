package operator

import (
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// needsNewPlan reports whether a Subscription waits for a plan that is gone, no longer has its CSV, or installs
// something that has since been removed or replaced. OLM replaces none of these by itself.
func (s *site) needsNewPlan() bool {
	if s.own == nil || s.own.currentCSV == "" || s.hasCSV(s.own.currentCSV) {
		return false
	}
	plan := s.plan()
	if plan == nil {
		return true
	}
	bundles := bundlesIn(plan)
	return !includes(bundles, s.own.currentCSV) || (!isApproved(plan) && slices.ContainsFunc(bundles, s.isObsolete))
}

// isObsolete reports whether a planned bundle has lost its Subscription, or is older than what is installed.
func (s *site) isObsolete(planned bundle) bool {
	if s.subscriptionFor(planned) == nil {
		return !planned.isDependency
	}
	return slices.ContainsFunc(s.installedBundles(), func(installed bundle) bool {
		return planned.pkg != "" && installed.pkg == planned.pkg && compareVersions(installed.version, planned.version) > 0
	})
}

func (s *site) installedBundles() []bundle {
	var bundles []bundle
	for _, csv := range slices.Concat(s.csvs, s.otherCSVs) {
		bundles = append(bundles, bundleOf(csv))
	}
	return bundles
}

// unwanted returns the CSVs of a plan that no Subscription asks for, and that nothing which is asked for depends on.
// It fails if the plan can neither be carried out whole, nor without them.
func (o *Operator) unwanted(here *site, plan *object.Object, force bool) ([]string, error) {
	planned, installed := bundlesIn(plan), here.installedBundles()
	var asked, dependencies, upgrades []bundle
	for _, b := range planned {
		switch {
		case here.subscriptionFor(b) == nil:
			dependencies = append(dependencies, b)
		case here.movesPinned(b):
			upgrades = append(upgrades, b)
		default:
			asked = append(asked, b)
		}
	}
	wanted := withDependencies(asked, dependencies)
	for _, upgrade := range upgrades {
		err := checkNotNeeded(upgrade, wanted, installed)
		if err == nil {
			err = o.checkCanLeaveOut(here, upgrade)
		}
		if err != nil && force {
			// One upgrade may need another, so the plan is not taken apart.
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	wanted = withDependencies(slices.Concat(wanted, installed), dependencies)
	var names []string
	for _, b := range planned {
		if !includes(wanted, b.csv) {
			names = append(names, b.csv)
		}
	}
	return names, nil
}

// checkNotNeeded returns an error if what is wanted cannot do without the upgrade of a pinned operator.
func checkNotNeeded(upgrade bundle, wanted, installed []bundle) error {
	for _, b := range wanted {
		if b.needs(upgrade, installed...) {
			return fmt.Errorf("%s depends on %s, so OLM would move the pinned operator %s; raise that one's version first, "+
				"or --force would let it", b.csv, upgrade.csv, upgrade.pkg)
		}
	}
	return nil
}
