package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// claim gets consent for a prune, and then records the steps that are about to run. It is the first write.
func (w *Workflow) claim(ctx context.Context, tasks []*task) (*record, error) {
	owned, err := w.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	leavers := leaversOf(owned, tasks)
	forgotten, err := w.toForget(ctx, leavers)
	if err != nil {
		return nil, err
	}
	leavers = slices.DeleteFunc(leavers, func(e entry) bool { return slices.Contains(forgotten, e.Owner) })
	if w.Prune {
		if err := w.confirm(ctx, owned, leavers); err != nil {
			return nil, err
		}
	}
	if err := w.record(ctx, owned, tasks); err != nil {
		return nil, err
	}
	return owned, w.update(ctx, owned, func(c *content) { c.drop(forgotten...) })
}

// claimLate records a step that had to wait for outputs to know its component, or that it runs.
func (w *Workflow) claimLate(ctx context.Context, owned *record, t *task, step resolved) error {
	if err := w.reserve(t, step.Owner); err != nil {
		return err
	}
	t.early = step
	return w.record(ctx, owned, []*task{t})
}

// reserve refuses a component that another step of the file stands for.
func (w *Workflow) reserve(t *task, owner string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if other := w.claims[owner]; other != "" {
		return t.errorf("", "the steps %s and %s both claim %s", other, t.Name, owner)
	}
	w.claims[owner] = t.Name
	return nil
}

// record adds the tasks that run to the record, unless another file owns one of them.
func (w *Workflow) record(ctx context.Context, owned *record, tasks []*task) error {
	known := slices.DeleteFunc(running(tasks), func(t *task) bool { return !t.early.canClaim() })
	if err := w.refuseOthersClaims(ctx, owned, known); err != nil {
		return err
	}
	return w.update(ctx, owned, func(c *content) {
		places := c.places()
		for _, t := range known {
			next := entry{Owner: t.early.Owner, Step: identity(t.early.Spec)}
			if i, recorded := places[next.Owner]; recorded {
				c.Steps[i] = next
			} else {
				c.Steps = append(c.Steps, next)
			}
		}
		c.link(w.needs)
	})
}

func (w *Workflow) refuseOthersClaims(ctx context.Context, owned *record, tasks []*task) error {
	owned.mutex.Lock()
	recorded := owned.places()
	owned.mutex.Unlock()
	newcomers := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool {
		_, found := recorded[t.early.Owner]
		return found
	})
	if len(newcomers) == 0 {
		return nil
	}
	core, records := w.runner.Cluster.Typed.CoreV1(), metav1.ListOptions{LabelSelector: recordLabel}
	all, err := core.ConfigMaps(metav1.NamespaceAll).List(ctx, records)
	if apierrors.IsForbidden(err) {
		all, err = core.ConfigMaps(w.file.RecordNamespace).List(ctx, records)
	}
	if w.NoRecord && apierrors.IsForbidden(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("reading the other files' records: %w", err)
	}
	var errs []error
	for _, stored := range all.Items {
		if stored.Namespace == w.file.RecordNamespace && stored.Name == w.recordName() {
			continue
		}
		other, err := decodeRecord(&stored)
		errs = append(errs, err)
		places := other.places()
		for _, t := range newcomers {
			if i, taken := places[t.early.Owner]; taken {
				errs = append(errs, t.errorf("", "step %s: %s belongs to the file %s (record in namespace %s); to move it, take it out of that file and apply that with --forget %s",
					t.Name, t.early.Owner, stored.Labels[recordLabel], stored.Namespace, other.Steps[i].Step.Name))
			}
		}
	}
	return errors.Join(errs...)
}
