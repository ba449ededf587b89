package operator

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// refusal returns why the operator must not be installed in a site as it is, or nil.
func (o *Operator) refusal(ctx context.Context, here *site, force bool) error {
	installed := here.installed()
	switch {
	case len(here.groups) > 1:
		return fmt.Errorf("namespace %s %s", o.spec.Namespace, groupFault(here))
	case here.own == nil && installed != nil && !force:
		return fmt.Errorf(
			"%s has no Subscription, and OLM accepts none while it is there; --force would replace it, keeping its CRDs and "+
				"their resources",
			object.RefOf(installed),
		)
	case here.own == nil:
		return nil
	case installed != nil && o.spec.Version != "" && compareVersions(versionOf(installed), o.spec.Version) > 0:
		return fmt.Errorf(
			"%s %s is installed, and OLM cannot go back to %s; uninstall it first, which keeps its CRDs and their resources",
			o.spec.Package,
			versionOf(installed),
			o.spec.Version,
		)
	case installed != nil && o.spec.Version == "" && here.own.manual && !force:
		return fmt.Errorf("%s is pinned at %s; set %s, or use --force to let it follow its channel", o.spec.Package,
			versionOf(installed), settings.Name(ctx, "version"))
	}
	return nil
}

// isCurrent reports whether there is nothing to write. It needs no catalog, so a rerun works while one is away.
func (o *Operator) isCurrent(here *site) bool {
	sub, installed := here.own, here.installed()
	switch {
	case sub == nil || installed == nil || !o.hasGroup(here) || here.hasForgottenCSV():
		return false
	case o.spec.Channel != "" && o.spec.Channel != sub.channel, o.spec.Catalog != "" && o.spec.Catalog != sub.catalog:
		return false
	case sub.GetAnnotations()[pinAnnotation] != o.spec.Version || sub.manual != (o.spec.Version != ""):
		return false
	case o.spec.Version != "":
		return versionOf(installed) == o.spec.Version
	default:
		// An upgrade that a pinned neighbour holds back is only a newer version on offer.
		plan := here.plan()
		return plan == nil || isApproved(plan) || here.isHeldBack(plan)
	}
}

// isStuck reports whether the Subscription has no CSV, and will not get the one wanted.
// OLM never reconsiders its first choice, so only a new Subscription helps.
func (s *site) isStuck(changes bool) bool {
	if s.own == nil || s.installed() != nil {
		return false
	}
	if s.own.currentCSV == "" {
		return subscriptionFault(s.own).Reason != ""
	}
	plan := s.plan()
	// The plan for an upgrade outlives the CSV that it would upgrade.
	return changes || plan == nil || (s.own.installedCSV != "" && !isApproved(plan)) ||
		slices.Contains([]string{"Complete", "Failed"}, object.String(plan, "status", "phase"))
}
