package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// hasForgottenCSV reports whether the Subscription's status names no CSV although one is installed. OLM's workers can
// overwrite each other's status, and from then on every resolution in the namespace fails.
func (s *site) hasForgottenCSV() bool {
	return s.own != nil && s.own.currentCSV == "" && s.installed() != nil
}

// forgetfulNeighbours returns those that have forgotten their CSV.
func (s *site) forgetfulNeighbours() []*subscription {
	return slices.DeleteFunc(slices.Clone(s.neighbours), func(sub *subscription) bool {
		return sub.currentCSV != "" || s.csvOf(sub) == nil
	})
}

// neighbourCorrections lists, for a preview, the writes to others' status without which OLM plans no CSV.
func (s *site) neighbourCorrections(csv string) (changes []report.Change) {
	if s.hasCSV(csv) {
		return nil
	}
	for _, sub := range s.forgetfulNeighbours() {
		changes = append(changes, sub.statusChange(s.csvOf(sub).GetName()))
	}
	return changes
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
	return asSubscription(live).remind(ctx, f.env.Cluster, csv)
}

// remindAll does so for the whole namespace, and reports whether any Subscription needed it. The operator's own status
// is left to OLM until its first CSV has been seen, because it may only be trailing.
func (f follower) remindAll(ctx context.Context, hasHadCSV bool) (reminded bool, err error) {
	here, err := readSite(ctx, f.env.Cluster, f.spec.Namespace, f.spec.Package)
	if err != nil {
		return false, err
	}
	for _, sub := range here.forgetfulNeighbours() {
		reminded, err = true, errors.Join(err, sub.remind(ctx, f.env.Cluster, here.csvOf(sub)))
	}
	if hasHadCSV && here.hasForgottenCSV() {
		return true, errors.Join(err, here.own.remind(ctx, f.env.Cluster, here.installed()))
	}
	return reminded, err
}

// awaitPlan waits for OLM's plan for the CSV after last. A status can be lost at any moment, so it looks for one
// whenever OLM complains anew of a CSV without a Subscription.
func (f follower) awaitPlan(ctx context.Context, last string) error {
	complaint, hasReminded := "", false
	for {
		reminded, err := f.remindAll(ctx, last != "")
		if err != nil {
			return err
		}
		hasReminded = hasReminded || reminded
		sub, err := f.until(ctx, f.subscription, func(obj *object.Object) ready.Verdict {
			verdict := plansBeyond(last)(obj)
			if strings.Contains(verdict.Message, "is not referenced by a subscription") {
				// After a reminder the complaint stays until OLM has resolved again.
				verdict.Ready = obj.GetResourceVersion() != complaint
				verdict.Failed = verdict.Failed && !verdict.Ready && !hasReminded
			}
			return verdict
		})
		if err != nil || plansBeyond(last)(sub).Ready {
			return err
		}
		complaint = sub.GetResourceVersion()
	}
}

func (s *subscription) remind(ctx context.Context, cluster *kube.Cluster, csv *object.Object) error {
	progress.Note(ctx, "putting %s back into the status of its Subscription", csv.GetName())
	return s.setCSV(ctx, cluster, csv.GetName())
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
