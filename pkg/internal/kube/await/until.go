package await

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/diagnose"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
)

const (
	// diagnoseAfter is how long a wait runs before it looks for faults. Most are over sooner, and cost no more watches.
	diagnoseAfter = 3 * time.Second
	// progressDelay keeps states that pass at once out of the log.
	progressDelay = 400 * time.Millisecond
	// diagnosisTimeout bounds the reading of events and logs after a wait has failed.
	diagnosisTimeout = 10 * time.Second
)

// pendingGoal is a Goal that has not been met yet.
type pendingGoal struct {
	Goal

	verdict ready.Verdict
	// seen is false until the object's state, or its absence, is known.
	seen bool
}

// unmet judges each goal by its last known state, and returns those that need watching.
func unmet(ctx context.Context, goals []Goal) []*pendingGoal {
	var pending []*pendingGoal
	for _, goal := range goals {
		current := &pendingGoal{Goal: goal}
		if goal.Object.GetUID() == "" || !current.see(ctx, goal.Object) {
			pending = append(pending, current)
		}
	}
	return pending
}

// see judges a new state, and reports whether the goal is met.
func (p *pendingGoal) see(ctx context.Context, obj *object.Object) bool {
	if obj == nil && p.verdict.Failed {
		return false // A Job that failed and then deleted itself has still failed.
	}
	if p.verdict, p.seen = p.Rule(obj), true; obj != nil {
		p.Object = obj
	}
	if p.verdict.Ready && p.verdict.Message != "" {
		progress.Warn(ctx, "%s: %s", object.RefOf(p.Object), p.verdict.Message)
	}
	return p.verdict.Ready
}

// Until waits until every goal has been met. It gives up early only on what cannot heal, and for FailFast.
func (w Waiter) Until(ctx context.Context, goals ...Goal) error {
	pending := unmet(ctx, goals)
	if len(pending) == 0 {
		return nil
	}
	watching, stop := context.WithCancel(ctx)
	wait := &wait{Waiter: w, pending: pending, updates: make(chan func()), announced: map[suspect]bool{}}
	cause := wait.run(watching)
	stop()
	switch {
	case cause == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diagnosisTimeout)
	defer cancel()
	// An object that could not be read may well be as it should.
	seen := slices.DeleteFunc(wait.pending, func(goal *pendingGoal) bool { return !goal.seen })
	return &diagnose.Error{Cause: cause, Problems: w.diagnose(ctx, seen)}
}

// wait is the state of one call to Until. Only run's goroutine touches it; the watches send it their updates.
type wait struct {
	Waiter

	updates      chan func()
	pending      []*pendingGoal
	related      map[string]diagnose.Related
	announced    map[suspect]bool
	failingSince map[suspect]time.Time
	failure      error
	lastReported string
}

func (w *wait) run(ctx context.Context) error {
	for _, goal := range w.pending {
		w.watchGoal(ctx, goal)
	}
	diagnosisDue := time.After(diagnoseAfter)
	var progressDue <-chan time.Time
	for len(w.pending) > 0 && w.failure == nil {
		if progressDue == nil && w.firstPending() != w.lastReported {
			progressDue = time.After(progressDelay)
		}
		deadline, err := w.review(ctx)
		if err != nil {
			return err
		}
		select {
		case apply := <-w.updates:
			apply()
		case <-progressDue:
			if progressDue = nil; w.firstPending() != w.lastReported {
				w.lastReported = w.firstPending()
				progress.Waiting(ctx, "%s", w.summary())
			}
		case <-diagnosisDue:
			w.watchRelated(ctx)
		case <-deadline:
		case <-ctx.Done():
			return fmt.Errorf("%w waiting for %s", context.Cause(ctx), w.summary())
		}
	}
	return w.failure
}

// send has run's goroutine call apply.
func (w *wait) send(ctx context.Context, apply func()) {
	select {
	case w.updates <- apply:
	case <-ctx.Done():
	}
}

func (w *wait) watchGoal(ctx context.Context, goal *pendingGoal) {
	ref, kind := object.RefOf(goal.Object), goal.Object.GroupVersionKind()
	ctx, met := context.WithCancel(ctx)
	see := func(obj *object.Object) bool {
		w.send(ctx, func() {
			if ctx.Err() == nil && goal.see(ctx, obj) {
				w.pending = slices.DeleteFunc(w.pending, func(other *pendingGoal) bool { return other == goal })
				met()
			}
		})
		return false
	}
	known := goal.Object
	go func() {
		var err error
		// A Job may finish and delete itself before a new watch has begun.
		if object.RunsOnce(known) && known.GetResourceVersion() != "" {
			err = w.Cluster.WatchSince(ctx, known, see)
		} else {
			err = w.Cluster.WatchOne(ctx, kind, ref.Namespace, ref.Name, see)
		}
		if ctx.Err() == nil {
			w.send(ctx, func() { w.failure = fmt.Errorf("watching %s: %w", ref, err) })
		}
	}()
}

// firstPending is the first object that is waited for. That others finish is not worth a line.
func (w *wait) firstPending() string {
	first := w.pending[0]
	text := object.RefOf(first.Object).String()
	if first.verdict.Message != "" {
		text += " (" + first.verdict.Message + ")"
	}
	return text
}

func (w *wait) summary() string {
	text := w.firstPending()
	if others := len(w.pending) - 1; others > 0 {
		text += fmt.Sprintf(" and %d more", others)
	}
	return text
}
