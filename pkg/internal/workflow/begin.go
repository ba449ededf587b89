package workflow

import (
	"context"
	"errors"
	"slices"
	"time"
)

// begin gets consent for a prune, and brings the record's entries up to date with the file.
// A step gets its entry only when it starts, so that one that never does owns nothing.
func (w *Workflow) begin(ctx context.Context, owned *record, tasks []*task) error {
	leavers := leaversOf(owned, tasks)
	forgotten, err := w.toForget(ctx, leavers)
	if err != nil {
		return err
	}
	if err := w.refuseOthersClaims(ctx, owned, slices.DeleteFunc(running(tasks), func(t *task) bool { return !t.early.canClaim() })); err != nil {
		return err
	}
	renamed := w.renamedToProtected(ctx, owned, tasks, leavers)
	if w.Prune {
		leavers = slices.DeleteFunc(leavers, func(e entry) bool { return slices.Contains(forgotten, e.Owner) || renamed[e.Owner] })
		if err := w.confirm(ctx, owned, leavers); err != nil {
			return err
		}
	}
	return w.update(ctx, owned, func(c *content) {
		c.drop(forgotten...)
		for _, t := range tasks {
			c.follow(t)
		}
		for i, e := range c.Steps {
			c.Steps[i].Step.Protect = e.Step.Protect || renamed[e.Owner]
		}
		c.link(w.needs)
	})
}

// beginStep returns the engine.Step.Begin that takes the file's Lease if need be, and records the step's component.
func (w *Workflow) beginStep(owned *record, step resolved) func(context.Context, bool) (bool, error) {
	next := entry{Owner: step.Owner, Step: identity(step.Spec), Started: !step.Spec.InstallOnly}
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
				c.link(w.needs)
			})
		}
		return time.Since(started) > longWait, err
	}
}

// longWait is the time after which a step's plan may be out of date, and its timeout is worth starting again.
const longWait = time.Second

// reserveLate checks a step that had to wait for outputs to know its component, or that it runs.
func (w *Workflow) reserveLate(ctx context.Context, owned *record, t *task, step resolved) error {
	if err := w.reserve(t, step.Owner); err != nil {
		return err
	}
	late := *t
	late.early = step
	return w.refuseOthersClaims(ctx, owned, []*task{&late})
}

// reserve refuses a component that another step of the file stands for.
func (w *Workflow) reserve(t *task, owner string) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if other := w.owners[owner]; other != "" {
		return t.errorf("", "the steps %s and %s both claim %s", other, t.Name, owner)
	}
	w.owners[owner] = t.Name
	return nil
}

func (w *Workflow) refuseOthersClaims(ctx context.Context, owned *record, tasks []*task) error {
	newcomers := slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return owned.has(t.early.Owner) })
	if len(newcomers) == 0 {
		return nil
	}
	others, err := w.otherRecords(ctx)
	errs := []error{err}
	for _, other := range others {
		places := other.places()
		for _, t := range newcomers {
			if i, taken := places[t.early.Owner]; taken {
				errs = append(errs, t.errorf("", "step %s: %s belongs to the file %s (record in namespace %s); to move it, take it out of that file and apply that with --forget %s",
					t.Name, t.early.Owner, other.file, other.namespace, other.Steps[i].Step.Name))
			}
		}
	}
	return errors.Join(errs...)
}
