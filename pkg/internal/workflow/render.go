package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// Render returns the objects of every step, in an order that works, without a cluster.
func (w *Workflow) Render(ctx context.Context) ([]*object.Object, error) {
	if w.file == nil {
		rendered, err := parallel.Map(w.steps, func(s *step) ([]*object.Object, error) {
			return w.runner.Render(ctx, s.prepared)
		})
		return slices.Concat(rendered...), err
	}
	if err := w.prepare(ctx); err != nil {
		return nil, err
	}
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	var objects []*object.Object
	for _, name := range graph.Closure(w.keys(), w.needs) {
		s := w.byKey[name]
		if s.leftOut != "" {
			continue
		}
		rendered, err := w.runner.Render(ctx, s.prepared)
		if err != nil && len(s.prepared.Unknown) > 0 {
			err = fmt.Errorf("%w\nIt uses %s, which is not known without a cluster; --skip leaves the step out", err,
				s.prepared.Unknown[0])
		}
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", name, err)
		}
		objects = append(objects, rendered...)
	}
	return objects, nil
}
