package workflow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
)

// planRecording gets consent for a prune, and returns the edit that brings the record's entries up to date with the
// file.
func (w *Workflow) planRecording(ctx context.Context, owned *record) (func(*content), error) {
	obsolete := w.obsoleteEntries(owned)
	forgotten, err := w.toForget(ctx, obsolete)
	if err != nil {
		return nil, err
	}
	var known []*engine.Step
	for _, s := range w.running() {
		if canRecord(s.prepared) {
			known = append(known, s.prepared)
		}
	}
	absent := w.absentEntries(owned)
	for _, e := range absent {
		known = append(known, w.build(e, true))
	}
	if err := cmp.Or(w.refuseOtherFiles(ctx, owned, known...), w.checkRemovable(owned, absent),
		w.prepareRemoval(ctx, absent)); err != nil {
		return nil, err
	}
	w.announceRecordNamespace(ctx, owned)
	renamed := w.renamedToProtected(ctx, owned, obsolete)
	if w.Prune {
		obsolete = slices.DeleteFunc(obsolete, func(e entry) bool {
			return slices.Contains(forgotten, e.Owner) || renamed[e.Owner]
		})
		if err := w.confirm(ctx, obsolete, true); err != nil {
			return nil, err
		}
	}
	return func(c *content) {
		c.drop(forgotten...)
		for _, s := range w.steps {
			c.follow(s)
		}
		for i, e := range c.Steps {
			c.Steps[i].Step.Protect = e.Step.Protect || renamed[e.Owner]
		}
		c.link(w.needs)
	}, nil
}

// beginStep returns the engine.Step.Begin that takes the file's Lease if need be, and records the step's component.
func (w *Workflow) beginStep(owned *record, resolved *engine.Step) func(context.Context, bool) (bool, error) {
	next := entry{Owner: resolved.Owner, Step: steps.Identity(resolved.Spec), Started: !resolved.Spec.InstallOnly}
	return func(ctx context.Context, writes bool) (waited bool, err error) {
		started := time.Now()
		if writes {
			if err := w.acquire(owned); err != nil {
				return false, err
			}
		}
		if !owned.says(next) {
			err = w.update(ctx, owned, func(c *content) {
				c.put(next)
				c.sortAs(w.keys())
				c.link(w.needs)
			})
		}
		return time.Since(started) > longWait, err
	}
}

// longWait is the time after which a step's plan may be out of date, and its timeout is worth starting again.
const longWait = time.Second

// reserveLate checks a step that had to wait for outputs to know its component, or that it runs.
func (w *Workflow) reserveLate(ctx context.Context, owned *record, s *step, resolved *engine.Step) error {
	if err := w.reserve(s, resolved.Owner); err != nil {
		return err
	}
	return w.refuseOtherFiles(ctx, owned, resolved)
}

// reserve refuses a component that another step of the file stands for.
func (w *Workflow) reserve(s *step, owner string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if other := w.owners[owner]; other != "" {
		return s.errorf("", "the steps %s and %s both install %s", other, s.Name, owner)
	}
	w.owners[owner] = s.Name
	return nil
}

// refuseOtherFiles refuses a component that is in the record of another file.
func (w *Workflow) refuseOtherFiles(ctx context.Context, owned *record, resolved ...*engine.Step) error {
	newcomers := slices.DeleteFunc(resolved, func(one *engine.Step) bool { return owned.has(one.Owner) })
	if len(newcomers) == 0 {
		return nil
	}
	others, err := w.otherRecords(ctx)
	errs := []error{err}
	for _, other := range others {
		places := other.places()
		for _, newcomer := range newcomers {
			if i, taken := places[newcomer.Owner]; taken {
				s := w.byKey[newcomer.Spec.Name]
				errs = append(
					errs,
					s.errorf(
						"",
						"step %s: %s belongs to the file %s (record in namespace %s); to move it, take it out of that file and apply "+
							"that with --forget %s",
						s.Name,
						newcomer.Owner,
						other.file,
						other.namespace,
						other.Steps[i].Step.Name,
					),
				)
			}
		}
	}
	return errors.Join(errs...)
}
