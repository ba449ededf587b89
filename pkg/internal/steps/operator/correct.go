package operator

import (
	"context"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// hasForgottenCSV reports whether the Subscription's status names no CSV although one is installed. OLM's workers can
// overwrite each other's status, and from then on every resolution in the namespace fails.
func (s *site) hasForgottenCSV() bool {
	return s.own != nil && s.own.currentCSV == "" && s.installed() != nil
}

// statusCorrections lists, for a preview, the write to the Subscription's status that OLM needs in order to go on.
func (s *site) statusCorrections() []report.Change {
	switch {
	case s.hasForgottenCSV():
		return []report.Change{s.own.statusChange(s.installed().GetName())}
	case s.needsNewPlan():
		return []report.Change{s.own.statusChange(s.own.installedCSV)}
	default:
		return nil
	}
}

// remindOf puts the installed CSV, which may be nil, back into the status of a Subscription that has forgotten it.
func (f follower) remindOf(ctx context.Context, csv *object.Object) error {
	if csv == nil {
		return nil
	}
	live, err := f.env.Cluster.Get(ctx, f.subscription)
	if err != nil || live == nil || asSubscription(live).currentCSV != "" {
		return err
	}
	progress.Note(ctx, "putting %s back into the status of its Subscription", csv.GetName())
	return asSubscription(live).setCSV(ctx, f.env.Cluster, csv.GetName())
}

// askForNewPlan makes a Subscription forget the CSV that it waits for, since OLM plans only when that changes.
func (s *subscription) askForNewPlan(ctx context.Context, cluster *kube.Cluster) error {
	progress.Note(ctx, "asking OLM for a new plan for %s", s.pkg)
	return s.setCSV(ctx, cluster, s.installedCSV)
}

// setCSV makes the status say that a CSV is installed, and that no other is due. The reference to the last plan stays:
// without one, OLM looks for the plan that made the Subscription, and fails if that is gone.
func (s *subscription) setCSV(ctx context.Context, cluster *kube.Cluster, csv string) error {
	ref, status := object.RefOf(s.Object), patchFields{"state": nil, "currentCSV": csv, "installedCSV": csv}
	if _, err := patch(ctx, cluster, s.Object, patchFields{"status": status}, "status"); err != nil {
		return fmt.Errorf("writing the status of %s: %w", ref, err)
	}
	progress.Changed(ctx, ref.Change(report.Configured))
	return nil
}

// statusChange is setCSV's write, for a preview.
func (s *subscription) statusChange(csv string) report.Change {
	change := object.RefOf(s.Object).Change(report.Configured)
	change.Diff = fmt.Sprintf(" status:\n-  currentCSV: %q\n+  currentCSV: %q\n", s.currentCSV, csv)
	return change
}
