package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/suggest"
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

// leaversOf returns the recorded components that no step of the file stands for any more.
func leaversOf(owned *record, tasks []*task) []entry {
	return slices.DeleteFunc(slices.Clone(owned.Steps), func(e entry) bool {
		return slices.ContainsFunc(tasks, func(t *task) bool {
			if t.leftOut == "" && t.early.isIdentified() {
				return t.early.Owner == e.Owner
			}
			// A step that does not run is not resolved, so only its name can tell.
			return t.Name == e.Step.Name
		})
	})
}

func (w *Workflow) toForget(ctx context.Context, leavers []entry) (owners []string, err error) {
	var names []string
	for _, e := range leavers {
		names = append(names, e.Step.Name)
		if slices.Contains(w.Forget, e.Step.Name) {
			owners = append(owners, e.Owner)
			progress.Note(ctx, "forgetting %s (%s), which stays in the cluster", e.Step.Name, e.Owner)
		}
	}
	for _, name := range w.Forget {
		switch {
		case slices.Contains(names, name):
		case slices.Contains(w.names(), name):
			return nil, fmt.Errorf("--forget %s: the step is still in the file, which would claim it again", name)
		default:
			// No error, so that the same command can run twice.
			progress.Warn(ctx, "--forget %s: the record has no such step%s", name, suggest.Hint(name, names))
		}
	}
	return owners, nil
}

// record adds the tasks that run to the record, unless another file owns one of them.
func (w *Workflow) record(ctx context.Context, owned *record, tasks []*task) error {
	known := slices.DeleteFunc(running(tasks), func(t *task) bool { return !t.early.isIdentified() })
	if err := w.refuseOthersClaims(ctx, owned, known); err != nil {
		return err
	}
	return w.update(ctx, owned, func(c *content) {
		for _, t := range known {
			next := entry{Owner: t.early.Owner, Step: identity(t.early.Spec)}
			if i := c.find(next.Owner); i >= 0 {
				c.Steps[i] = next
			} else {
				c.Steps = append(c.Steps, next)
			}
		}
		for i, e := range c.Steps {
			if _, inFile := w.needs[e.Step.Name]; inFile {
				c.Steps[i].Needs = w.ownersNeededBy(c, e.Step.Name)
			}
		}
	})
}

// ownersNeededBy returns the nearest recorded components that a step needs, looking through the steps that have none.
func (w *Workflow) ownersNeededBy(c *content, step string) []string {
	unrecorded := graph.Needs{}
	for name, needed := range w.needs {
		if !slices.ContainsFunc(c.Steps, func(e entry) bool { return e.Step.Name == name }) {
			unrecorded[name] = needed
		}
	}
	needed := graph.Closure(w.needs[step], unrecorded)
	var owners []string
	for _, e := range c.Steps {
		if slices.Contains(needed, e.Step.Name) {
			owners = append(owners, e.Owner)
		}
	}
	return owners
}

func (w *Workflow) refuseOthersClaims(ctx context.Context, owned *record, tasks []*task) error {
	owned.mutex.Lock()
	newcomers := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return owned.find(t.early.Owner) >= 0 })
	owned.mutex.Unlock()
	if len(newcomers) == 0 {
		return nil
	}
	core, records := w.runner.Cluster.Typed.CoreV1(), metav1.ListOptions{LabelSelector: recordLabel}
	all, err := core.ConfigMaps(metav1.NamespaceAll).List(ctx, records)
	if apierrors.IsForbidden(err) {
		all, err = core.ConfigMaps(w.file.RecordNamespace).List(ctx, records)
	}
	if err != nil && !(w.NoRecord && apierrors.IsForbidden(err)) { //nolint:staticcheck // Reads as the rule it is.
		return fmt.Errorf("reading the other files' records: %w", err)
	}
	var errs []error
	for _, stored := range all.Items {
		if stored.Namespace == w.file.RecordNamespace && stored.Name == w.recordName() {
			continue
		}
		other, err := decodeRecord(&stored)
		errs = append(errs, err)
		for _, t := range newcomers {
			if i := other.find(t.early.Owner); i >= 0 {
				errs = append(errs, t.Origin.Errorf("", "step %s: %s belongs to the file %s (record in namespace %s); to move it, take it out of that file and apply that with --forget %s",
					t.Name, t.early.Owner, stored.Labels[recordLabel], stored.Namespace, other.Steps[i].Step.Name))
			}
		}
	}
	return errors.Join(errs...)
}
