package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const reasonDisabled = "it is disabled"

// task is one of the file's steps in this run.
type task struct {
	spec.Step

	// leftOut is why the step does not run, or "".
	leftOut string
	// early is the step as far as it can be resolved before any has run.
	early resolved
}

func (w *Workflow) names() []string {
	names := make([]string, len(w.file.Steps))
	for i, step := range w.file.Steps {
		names[i] = step.Name
	}
	return names
}

// selectTasks applies Only, Skip and enabled. The tasks are in the file's order.
func (w *Workflow) selectTasks(ctx context.Context) ([]*task, error) {
	var errs []error
	names := w.names()
	for _, name := range slices.Concat(w.Only, w.Skip) {
		if !slices.Contains(names, name) {
			errs = append(errs, fmt.Errorf("the file has no step %q%s", name, suggest.Hint(name, names)))
		}
	}
	chosen := graph.Closure(w.Only, w.needs)
	tasks := make([]*task, len(names))
	for i, step := range w.file.Steps {
		tasks[i] = &task{Step: step}
		if slices.Contains(w.Skip, step.Name) {
			tasks[i].leftOut = "left out by --skip"
		} else if len(w.Only) > 0 && !slices.Contains(chosen, step.Name) {
			tasks[i].leftOut = "left out by --only"
		} else if enabled, err := w.isEnabled(ctx, step); err != nil {
			errs = append(errs, err)
			tasks[i].leftOut = "it is not known whether it is enabled"
		} else if !enabled {
			tasks[i].leftOut = reasonDisabled
		}
	}
	return tasks, errors.Join(errs...)
}

// prepare checks all that can be checked before any step runs, and reports every mistake at once.
func (w *Workflow) prepare(ctx context.Context) ([]*task, error) {
	tasks, err := w.selectTasks(ctx)
	errs := []error{err}
	w.factory.Manifests.Partial = slices.ContainsFunc(tasks, func(t *task) bool {
		return t.Manifests != nil && t.leftOut != "" && t.leftOut != reasonDisabled
	})
	owners := map[string]string{}
	for _, t := range running(tasks) {
		if t.early, err = w.resolve(ctx, t.Step); err != nil {
			errs = append(errs, err)
			continue
		}
		errs = append(errs, checkTask(t, tasks))
		if other := owners[t.early.Owner]; other != "" && t.early.isIdentified() {
			errs = append(errs, t.Origin.Errorf("", "the steps %s and %s both claim %s", other, t.Name, t.early.Owner))
		}
		owners[t.early.Owner] = t.Name
	}
	return tasks, errors.Join(errs...)
}

func running(tasks []*task) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.leftOut != "" })
}

func checkTask(t *task, tasks []*task) error {
	var errs []error
	for _, ref := range reference.In(t.Step, t.Origin) {
		if slices.ContainsFunc(tasks, func(other *task) bool { return other.Name == ref.Step && other.leftOut == reasonDisabled }) {
			errs = append(errs, t.Origin.Errorf(ref.Field, "%s: the step %s is disabled", ref, ref.Step))
		}
	}
	for i, condition := range t.early.Spec.WaitFor {
		field := yamlfile.Item("waitFor", i) + ".for"
		pending := slices.ContainsFunc(t.early.unknown, func(ref reference.Reference) bool { return ref.Field == field })
		if _, err := ready.ParseCondition(condition.For); err != nil && !pending {
			errs = append(errs, t.Origin.Errorf(field, "step %s: %w", t.Name, err))
		}
	}
	return errors.Join(errs...)
}

// load reads every file and fetches every chart.
func (w *Workflow) load(ctx context.Context, tasks []*task) error {
	return parallel.Each(running(tasks), func(t *task) error {
		if !t.early.canLoad() {
			return nil
		}
		if err := w.runner.Load(ctx, t.early.Step); err != nil {
			return t.Origin.Errorf("", "step %s: %w", t.Name, err)
		}
		return nil
	})
}
