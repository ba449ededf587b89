package workflow

import (
	"context"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
)

// Render returns the objects of every step, in an order that works, without a cluster.
func (w *Workflow) Render(ctx context.Context) ([]*object.Object, error) {
	tasks, err := w.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if err := w.load(ctx, tasks); err != nil {
		return nil, err
	}
	byName := index(tasks)
	var objects []*object.Object
	for _, name := range graph.Closure(w.names, w.needs) {
		t := byName[name]
		if t.leftOut != "" {
			continue
		}
		rendered, err := w.runner.Render(ctx, t.early.Step)
		if err != nil && len(t.early.unknown) > 0 {
			err = fmt.Errorf("%w\nIt uses %s, which is not known without a cluster; --skip leaves the step out", err, t.early.unknown[0])
		}
		if err != nil {
			return nil, fmt.Errorf("step %s: %w", name, err)
		}
		objects = append(objects, rendered...)
	}
	return objects, nil
}
