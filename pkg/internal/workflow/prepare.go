package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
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
	// ran is the step as it was installed, once it has been.
	ran *engine.Step
	// owner is the step's component, or "" while that is not known. protect is nil while it is not.
	owner   string
	protect *bool
	// rows is what the status tables show of it, once Status has looked.
	rows *table.Query
}

// errorf returns an error that begins with the line of one of the step's fields.
func (t *task) errorf(field, format string, args ...any) error {
	return yamlfile.OriginOf(t).Errorf(field, format, args...)
}

func index(tasks []*task) map[string]*task {
	byName := make(map[string]*task, len(tasks))
	for _, t := range tasks {
		byName[t.Name] = t
	}
	return byName
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// selectTasks applies Only, Skip and enabled. The tasks are in the file's order.
func (w *Workflow) selectTasks(ctx context.Context) ([]*task, error) {
	var errs []error
	for _, name := range slices.Concat(w.Only, w.Skip) {
		if !w.hasStep(name) {
			errs = append(errs, fmt.Errorf("the file has no step %q%s", name, suggest.Hint(name, w.names)))
		}
	}
	chosen, skipped := setOf(graph.Closure(w.Only, w.needs)), setOf(w.Skip)
	tasks := make([]*task, len(w.names))
	for i, step := range w.file.Steps {
		tasks[i] = &task{Step: step}
		if skipped[step.Name] {
			tasks[i].leftOut = "left out by --skip"
		} else if len(w.Only) > 0 && !chosen[step.Name] {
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
	for _, t := range tasks {
		// A step that does not run needs no variables. One that does has its errors below.
		_ = w.identify(ctx, t, t.leftOut == "")
	}
	byName := index(tasks)
	for _, t := range running(tasks) {
		if t.early, err = w.resolve(ctx, t.Step); err != nil {
			errs = append(errs, err)
			continue
		}
		errs = append(errs, w.check(t, byName))
		if t.early.canClaim() {
			errs = append(errs, w.reserve(t, t.early.Owner))
		}
	}
	return tasks, errors.Join(errs...)
}

func running(tasks []*task) []*task {
	return slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.leftOut != "" })
}

func (w *Workflow) check(t *task, byName map[string]*task) error {
	var errs []error
	for _, ref := range w.uses[t.Name] {
		if ref.Step != "" && byName[ref.Step].leftOut == reasonDisabled {
			errs = append(errs, t.errorf(ref.Field, "%s: the step %s is disabled", ref, ref.Step))
		}
	}
	for i, condition := range t.early.Spec.WaitFor {
		field := yamlfile.Item("waitFor", i) + ".for"
		pending := yamlfile.OriginOf(&t.early.Spec).IsUnknown(field)
		if _, err := ready.ParseCondition(condition.For); err != nil && !pending {
			errs = append(errs, t.errorf(field, "step %s: %w", t.Name, err))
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
			return t.errorf("", "step %s: %w", t.Name, err)
		}
		return nil
	})
}
