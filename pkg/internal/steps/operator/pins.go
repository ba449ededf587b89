package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// pinsOfFile returns the versions at which the file pins the namespace's other operators, by their packages.
// Their steps may not have run yet, so that no Subscription shows them.
func (o *Operator) pinsOfFile(ctx context.Context) map[string]string {
	var steps []spec.Step
	if o.StepsOfFile != nil {
		steps = o.StepsOfFile(ctx)
	}
	pins := map[string]string{}
	for _, step := range steps {
		if other := step.Operator; other.Namespace == o.spec.Namespace && other.Package != o.spec.Package &&
			other.Version != "" {
			pins[other.Package] = strings.TrimPrefix(other.Version, "v")
		}
	}
	return pins
}

// checkPins returns an error if a plan, without the unwanted CSVs, takes an operator beyond its pin. OLM chooses the
// newest version of a dependency, and cannot go back from it.
func (s *site) checkPins(plan *object.Object, unwanted []string, pins map[string]string) error {
	for _, b := range bundlesIn(plan) {
		pin := pins[b.pkg]
		if pin == "" || inRange(b.version, "<="+pin) || slices.Contains(unwanted, b.csv) || s.hasCSV(b.csv) ||
			s.movesPinned(b) { // which --force has allowed
			continue
		}
		return fmt.Errorf("OLM would install %s along with %s, but the file pins %s at %s; that step has to run first, so "+
			"name it in this step's dependsOn", b.csv, s.own.pkg, b.pkg, pin)
	}
	return nil
}

// mustHold reports whether OLM would carry out the first plan unasked, although that may break one of the pins.
func (o *Operator) mustHold(here *site, pins map[string]string) bool {
	return len(pins) > 0 && o.spec.Version == "" && here.installed() == nil &&
		!slices.ContainsFunc(here.neighbours, func(sub *subscription) bool { return sub.manual })
}

// stopHolding gives the Subscription the automatic approval that was asked for. Its plan still needs approving.
func (f follower) stopHolding(ctx context.Context, sub *subscription) error {
	if !f.isHeld || !sub.manual {
		return nil
	}
	change := patchFields{"spec": patchFields{"installPlanApproval": automatic}}
	if _, err := patch(ctx, f.env.Cluster, sub.Object, change); err != nil {
		return fmt.Errorf("writing %s: %w", f.subscription, err)
	}
	return nil
}
