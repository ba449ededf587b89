package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// follows reports whether a bundle is a version of the Subscription's operator.
func (s *subscription) follows(b bundle) bool {
	if b.pkg != "" {
		return b.pkg == s.pkg
	}
	// The status may not mention the plan yet, but an operator's CSVs share a stem.
	return b.csv == s.currentCSV || stem(b.csv) == stem(s.installedCSV)
}

func stem(csv string) string {
	name, _, _ := strings.Cut(csv, ".")
	return name
}

// subscriptionFor returns the Subscription that follows a bundle, or nil.
func (s *site) subscriptionFor(b bundle) *subscription {
	for _, sub := range s.subscriptions() {
		if sub.follows(b) {
			return sub
		}
	}
	return nil
}

// isPinned reports whether the plugin approves the Subscription's plans, and so has asked for its startingCSV.
func (s *subscription) isPinned() bool { return s.GetAnnotations()[pinAnnotation] != "" }

// movesPinned reports whether a bundle is for a neighbour with manual approval, and nobody has agreed to it yet.
func (s *site) movesPinned(b bundle) bool {
	sub := s.subscriptionFor(b)
	return sub != nil && sub != s.own && sub.manual && (b.csv != sub.startingCSV || !sub.isPinned()) && !s.hasCSV(b.csv)
}

// describeMove says what a bundle for which movesPinned holds would do.
func (s *site) describeMove(b bundle) string {
	neighbour := s.subscriptionFor(b)
	if !neighbour.isPinned() && s.csvOf(neighbour) == nil {
		return "install " + b.csv + ", which waits for someone else's approval"
	}
	return "move the pinned operator " + neighbour.pkg + " to " + b.csv
}

// warnOfMove names what only --force lets a run do.
func (s *site) warnOfMove(ctx context.Context, b bundle) {
	progress.Warn(ctx, "--force lets OLM %s", s.describeMove(b))
}

// csvOf returns a CSV of a neighbour that is not on its way out, or nil.
func (s *site) csvOf(neighbour *subscription) *object.Object {
	for _, csv := range s.otherCSVs {
		if neighbour.follows(bundleOf(csv)) && !isReplaced(csv) && csv.GetDeletionTimestamp() == nil {
			return csv
		}
	}
	return nil
}

// pending returns the bundles that OLM will put into any new plan, because the neighbours wait for them.
func (s *site) pending() []bundle {
	var bundles []bundle
	for _, neighbour := range s.neighbours {
		if neighbour.currentCSV != "" {
			bundles = append(bundles, bundle{csv: neighbour.currentCSV, pkg: neighbour.pkg})
		}
	}
	return bundles
}

func (s *site) checkNameIsFree(name string) error {
	for _, neighbour := range s.neighbours {
		if neighbour.GetName() == name {
			return fmt.Errorf("%s exists, but is for the package %s; rename it, or use another namespace",
				object.RefOf(neighbour.Object), neighbour.pkg)
		}
	}
	return nil
}

// checkCanLeaveOut returns an error unless a pinned neighbour's upgrade may be taken out of the operator's plan.
func (o *Operator) checkCanLeaveOut(here *site, upgrade bundle) error {
	neighbour := here.subscriptionFor(upgrade)
	ways := "use a namespace for each operator"
	switch {
	case !neighbour.isPinned():
		// Whoever approves its plans by hand would find the plan gone.
	case o.spec.Version == "" && here.installed() == nil && !o.IsInFile:
		// It could not follow its channel here, which is all that the command asks for.
		ways = "pin " + o.spec.Package + " too with --version, " + ways
	default:
		return nil
	}
	return fmt.Errorf("OLM plans for a whole namespace, and would also %s; %s, or --force would let it",
		here.describeMove(upgrade), ways)
}

// considerNeighbours refuses, before any write, a first plan that is sure to move a pinned operator.
func (o *Operator) considerNeighbours(ctx context.Context, here *site, force bool) error {
	for _, upgrade := range here.pending() {
		if here.installed() != nil || !here.movesPinned(upgrade) {
			continue
		}
		if err := o.checkCanLeaveOut(here, upgrade); err != nil && !force {
			return err
		} else if err != nil {
			here.warnOfMove(ctx, upgrade)
		}
	}
	const heldBack = "while %s is pinned, OLM's upgrades of %s in the same namespace wait for approval too"
	for _, neighbour := range here.neighbours {
		if o.spec.Version != "" && !neighbour.manual {
			progress.Warn(ctx, heldBack, o.spec.Package, neighbour.pkg)
		} else if o.spec.Version == "" && neighbour.manual {
			progress.Warn(ctx, heldBack, neighbour.pkg, o.spec.Package)
		}
	}
	return nil
}

// isHeldBack reports whether a plan would also move a pinned neighbour.
func (s *site) isHeldBack(plan *object.Object) bool {
	return slices.ContainsFunc(bundlesIn(plan), s.movesPinned)
}
