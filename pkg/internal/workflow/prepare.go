package workflow

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// prepare checks all that can be checked of a file before any step runs, and reports every mistake at once.
func (w *Workflow) prepare(ctx context.Context) error {
	errs := []error{w.selectSteps(ctx)}
	for _, s := range w.steps {
		errs = append(errs, w.identifyToRun(ctx, s))
	}
	for _, s := range w.running() {
		err := w.prepareStep(ctx, s)
		if errs = append(errs, err); errors.Is(err, errTooMuchInserted) {
			return errors.Join(errs...) // Every later step would say the same.
		}
	}
	return yamlfile.InOrder(errs)
}

// identifyToRun fails only for a step that is to be absent. One that does not run needs no variables, and one that
// does has its errors from prepareStep.
func (w *Workflow) identifyToRun(ctx context.Context, s *step) error {
	if err := w.identify(ctx, s, s.leftOut == "" || s.leftOut == reasonAbsent); s.leftOut == reasonAbsent {
		return cmp.Or(err, w.checkAbsent(s))
	}
	return nil
}

func (w *Workflow) prepareStep(ctx context.Context, s *step) (err error) {
	if s.prepared, err = w.resolveWhole(ctx, s, w.strict()); err != nil {
		return err
	}
	if err = w.check(s); canRecord(s.prepared) {
		err = errors.Join(err, w.reserve(s, s.prepared.Owner))
	}
	return err
}

func (w *Workflow) check(s *step) error {
	var errs []error
	for i, condition := range s.prepared.Spec.WaitFor {
		field := yamlfile.Item("waitFor", i) + ".for"
		pending := yamlfile.OriginOf(&s.prepared.Spec).IsUnknown(field)
		if _, err := ready.ParseCondition(condition.For); err != nil && !pending {
			errs = append(errs, s.errorf(field, "step %s: %w", s.Name, err))
		}
	}
	return errors.Join(errs...)
}

func (w *Workflow) checkListsSteps() error {
	if origin := yamlfile.OriginOf(w.file); !w.loaded.ListsSteps && origin.IsFromFile() {
		return origin.Errorf("steps", "the file has no steps, as if it had been cut off; write steps: [] if that is meant")
	}
	return nil
}

// load reads every file and fetches every chart.
func (w *Workflow) load(ctx context.Context) error {
	return parallel.Each(w.running(), func(s *step) error {
		var err error
		if canLoad(s.prepared) {
			err = w.runner.Load(ctx, s.prepared)
		} else if w.runner.Lock != nil {
			// So that a source which differs from the lock is refused before any write.
			err = w.checkSources(ctx, s)
		}
		if err != nil {
			return s.errorf("", "step %s: %w", s.Name, err)
		}
		return nil
	})
}
