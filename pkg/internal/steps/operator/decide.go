package operator

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// refusal returns why the operator must not be installed in a site as it is, or nil.
func (o *Operator) refusal(here *site, force bool) error {
	installed := here.installed()
	switch {
	case len(here.groups) > 1:
		return fmt.Errorf("namespace %s %s", o.spec.Namespace, groupFault(here))
	case here.own == nil && installed != nil && !force:
		return fmt.Errorf("%s has no Subscription, and OLM accepts none while it is there; --force would replace it, keeping its CRDs and their resources", object.RefOf(installed))
	case here.own == nil:
		return nil
	case installed != nil && o.spec.Version != "" && compareVersions(versionOf(installed), o.spec.Version) > 0:
		return fmt.Errorf("%s %s is installed, and OLM cannot go back to %s; uninstall it first, which keeps its CRDs and their resources", o.spec.Package, versionOf(installed), o.spec.Version)
	case installed != nil && o.spec.Version == "" && here.own.manual && !force:
		return fmt.Errorf("%s is pinned at %s; name a version with --version, or --force would let it follow its channel", o.spec.Package, versionOf(installed))
	}
	return nil
}

// isCurrent reports whether there is nothing to write. It needs no catalog, so a rerun works while one is away.
func (o *Operator) isCurrent(here *site) bool {
	sub, installed := here.own, here.installed()
	switch {
	case sub == nil || installed == nil || !o.hasGroup(here):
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
		return plan == nil || isApproved(plan) || here.pinnedNeighbourIn(csvsOf(plan)) != nil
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
	return changes || plan == nil || slices.Contains([]string{"Complete", "Failed"}, object.String(plan, "status", "phase"))
}

// pinnedNeighbourIn returns an error if installing some CSVs would move another pinned operator.
func (s *site) pinnedNeighbourIn(csvs []string) error {
	for _, neighbour := range s.neighbours {
		for _, name := range csvs {
			// The neighbour's status may not mention the plan yet, but its CSVs share a stem.
			its := name == neighbour.currentCSV || stem(name) == stem(neighbour.installedCSV)
			if its && neighbour.manual && name != neighbour.startingCSV && !s.hasCSV(name) {
				return fmt.Errorf("OLM plans for a whole namespace, and would also move the pinned operator %s to %s; use a namespace for each operator, or --force would let it", neighbour.pkg, name)
			}
		}
	}
	return nil
}

// pending returns the CSVs that OLM will put into any new plan, because the neighbours wait for them.
func (s *site) pending() []string {
	var csvs []string
	for _, neighbour := range s.neighbours {
		if neighbour.currentCSV != "" {
			csvs = append(csvs, neighbour.currentCSV)
		}
	}
	return csvs
}

// overshoots returns an error unless a CSV is the pinned one, or comes before it.
func (f offer) overshoots(csv string) error {
	i := slices.IndexFunc(f.entries, func(e entry) bool { return e.Name == csv })
	if i >= 0 && compareVersions(f.entries[i].Version, f.target.Version) <= 0 {
		return nil
	}
	return fmt.Errorf("OLM's next step is %s, which does not lead to %s; pin that version, or uninstall the operator first", csv, f.target.Version)
}

func stem(csv string) string {
	name, _, _ := strings.Cut(csv, ".")
	return name
}

func csvsOf(plan *object.Object) []string {
	return stringsAt(plan, "spec", "clusterServiceVersionNames")
}

func isApproved(plan *object.Object) bool {
	approved, _, _ := unstructured.NestedBool(plan.Object, "spec", "approved")
	return approved
}

func (s *site) checkNameIsFree(name string) error {
	for _, neighbour := range s.neighbours {
		if neighbour.GetName() == name {
			return fmt.Errorf("%s exists, but is for the package %s; rename it, or use another namespace", object.RefOf(neighbour.Object), neighbour.pkg)
		}
	}
	return nil
}
