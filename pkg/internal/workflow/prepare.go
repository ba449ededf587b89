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
		// A step that does not run needs no variables. One that does has its errors below.
		if err := w.identify(ctx, s, s.leftOut == "" || s.leftOut == reasonAbsent); s.leftOut == reasonAbsent {
			errs = append(errs, cmp.Or(err, w.checkAbsent(s)))
		}
	}
	for _, s := range w.running() {
		var err error
		if s.prepared, err = w.resolveWhole(ctx, s, w.strict()); errors.Is(err, errTooMuchInserted) {
			return errors.Join(append(errs, err)...) // Every later step would say the same.
		} else if err != nil {
			errs = append(errs, err)
			continue
		}
		errs = append(errs, w.check(s))
		if canRecord(s.prepared) {
			errs = append(errs, w.reserve(s, s.prepared.Owner))
		}
	}
	return yamlfile.InOrder(errs)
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

// load reads every file and fetches every chart.
func (w *Workflow) load(ctx context.Context) error {
	return parallel.Each(w.running(), func(s *step) error {
		if !canLoad(s.prepared) {
			return nil
		}
		if err := w.runner.Load(ctx, s.prepared); err != nil {
			return s.errorf("", "step %s: %w", s.Name, err)
		}
		return nil
	})
}
