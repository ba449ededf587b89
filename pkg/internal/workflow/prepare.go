package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

const reasonDisabled = "it is disabled"

// selectSteps applies Only, Skip and enabled.
func (w *Workflow) selectSteps(ctx context.Context) error {
	var errs []error
	for _, name := range slices.Concat(w.Only, w.Skip) {
		if w.byKey[name] == nil {
			errs = append(errs, fmt.Errorf("the file has no step %q%s", name, suggest.Hint(name, w.keys())))
		}
	}
	chosen, skipped := sets.New(graph.Closure(w.Only, w.needs)...), sets.New(w.Skip...)
	for _, s := range w.steps {
		if skipped.Has(s.Name) {
			s.leftOut = "left out by --skip"
		} else if len(w.Only) > 0 && !chosen.Has(s.Name) {
			s.leftOut = "left out by --only"
		} else if enabled, err := w.isEnabled(ctx, s.Step); err != nil {
			errs = append(errs, err)
			s.leftOut = "it is not known whether it is enabled"
		} else if !enabled {
			s.leftOut = reasonDisabled
		}
	}
	return errors.Join(errs...)
}

// prepare checks all that can be checked of a file before any step runs, and reports every mistake at once.
func (w *Workflow) prepare(ctx context.Context) error {
	errs := []error{w.selectSteps(ctx)}
	for _, s := range w.steps {
		// A step that does not run needs no variables. One that does has its errors below.
		_ = w.identify(ctx, s, s.leftOut == "")
	}
	for _, s := range w.running() {
		var err error
		if s.prepared, err = w.resolve(s.Step, w.lookup(ctx)); errors.Is(err, errTooMuchInserted) {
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
	return errors.Join(errs...)
}

func (w *Workflow) check(s *step) error {
	var errs []error
	for _, ref := range s.uses {
		if ref.Step != "" && w.byKey[ref.Step].leftOut == reasonDisabled {
			errs = append(errs, s.errorf(ref.Field, "%s: the step %s is disabled", ref, ref.Step))
		}
	}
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
