package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

const reasonNoObjects = "it has no objects"

// Render returns the objects of every step, unmasked and in an order that works, without a cluster.
func (w *Workflow) Render(ctx context.Context) ([]*object.Object, error) {
	if w.file == nil {
		rendered, err := parallel.Map(w.steps, func(s *step) ([]*object.Object, error) {
			return w.runner.Render(ctx, s.prepared)
		})
		return slices.Concat(rendered...), err
	}
	rendering, err := w.renderFile(ctx)
	if err != nil {
		return nil, err
	}
	return rendering.Objects(), nil
}

// RenderSteps is Render for a file whose objects are to be read. It says which steps have none, and needs neither the
// variables nor the programs of those that cannot have any.
func (w *Workflow) RenderSteps(ctx context.Context) (*Rendering, error) {
	rendering, err := w.renderSteps(ctx)
	if err != nil {
		return nil, err
	}
	for _, rendered := range rendering.Steps {
		if len(rendered.Objects) == 0 {
			progress.Note(ctx, "%s: not rendered: %s", rendered.Name, cmp.Or(w.byKey[rendered.Name].leftOut, reasonNoObjects))
		}
	}
	return rendering, nil
}

func (w *Workflow) renderSteps(ctx context.Context) (*Rendering, error) {
	if err := w.checkListsSteps(); err != nil {
		return nil, err
	}
	for _, s := range w.steps {
		if s.kind.HasNoObjects {
			s.leftOut = reasonNoObjects
		}
	}
	return w.renderFile(ctx)
}

func (w *Workflow) renderFile(ctx context.Context) (*Rendering, error) {
	if err := w.prepare(ctx); err != nil {
		return nil, err
	}
	if err := w.load(ctx); err != nil {
		return nil, err
	}
	needed := sets.New[string]()
	for _, s := range w.running() {
		warnOfUnknown(ctx, s)
		needed.Insert(w.needs[s.key]...)
	}
	needed.Insert(graph.Closure(sets.List(needed), w.needs)...)
	objects, errs := w.renderEach(func(s *step, runner *engine.Runner) ([]*object.Object, error) {
		switch {
		case s.leftOut == "":
			return renderStep(ctx, s, runner)
		case needed.Has(s.key) && s.isUnselected() && !s.isAbsent && !s.kind.HasNoObjects:
			return w.renderForCRDs(ctx, s, runner), nil
		default:
			return nil, nil
		}
	})
	if err := cmp.Or(context.Cause(ctx), errors.Join(errs...)); err != nil {
		return nil, err
	}
	rendering := &Rendering{source: w.loaded.WrittenName, isPartial: w.isPartial(), secrets: w.runner.Secrets}
	cluster := w.runner.Offline
	for _, key := range graph.Closure(w.keys(), w.needs) {
		if cluster = cluster.With(objects[key]); !w.byKey[key].isUnselected() {
			rendering.Steps = append(rendering.Steps, RenderedStep{Name: key, Objects: objects[key]})
			w.runner.Secrets.AddSecrets(objects[key]...)
		}
	}
	// A kind has one scope, whichever step defines it.
	apis := cluster.APIs()
	for _, obj := range rendering.Objects() {
		apis.Place(obj, obj.GetNamespace())
	}
	mergeNamespaces(rendering.Steps)
	return rendering, nil
}

// isUnselected reports whether it is the run's selection that leaves a step out, and not the file.
func (s *step) isUnselected() bool {
	return !slices.Contains([]string{"", reasonDisabled, reasonAbsent, reasonNoObjects}, s.leftOut)
}

// renderEach calls render for each step after those that it needs, with a runner whose cluster has their CRDs. Those
// are all that an apply is sure to have installed by then. The errors are in the file's order.
func (w *Workflow) renderEach(
	render func(*step, *engine.Runner) ([]*object.Object, error),
) (objects map[string][]*object.Object, errs []error) {
	objects, errs = map[string][]*object.Object{}, make([]error, len(w.steps))
	graph.Run(w.keys(), w.needs, w.Concurrency, func(key string) bool {
		s, runner := w.byKey[key], *w.runner
		w.mutex.Lock()
		for _, needed := range graph.Closure(w.needs[key], w.needs) {
			runner.Offline = runner.Offline.With(objects[needed])
		}
		w.mutex.Unlock()
		rendered, err := render(s, &runner)
		w.mutex.Lock()
		defer w.mutex.Unlock()
		objects[key], errs[slices.Index(w.steps, s)] = rendered, err
		return err == nil
	}, func(string, string) {})
	return objects, errs
}

func renderStep(ctx context.Context, s *step, runner *engine.Runner) ([]*object.Object, error) {
	objects, err := runner.Render(ctx, s.prepared)
	if err != nil && len(s.prepared.Unknown) > 0 {
		err = fmt.Errorf("%w\nIt uses %s, which is not known without a cluster; --skip leaves the step out", err,
			s.prepared.Unknown[0])
	}
	if err != nil {
		return nil, fmt.Errorf("step %s: %w", s.Name, err)
	}
	return objects, nil
}

// renderForCRDs renders a step that the selected ones need, so that they come out as they do from the whole file.
func (w *Workflow) renderForCRDs(ctx context.Context, s *step, runner *engine.Runner) []*object.Object {
	if skipped, _ := w.named(w.Skip, nil); skipped.Has(s.Name) {
		progress.Warn(ctx, "the step %s is skipped, so the steps that need it see none of its CRDs", s.Name)
		return nil
	}
	runner.Listener = func(progress.Event) {}
	resolved, err := w.resolveWhole(progress.Muted(ctx), s, w.lenient())
	var objects []*object.Object
	if err == nil && *resolved.Spec.Enabled {
		objects, err = runner.Render(ctx, resolved)
	}
	if err != nil {
		progress.Warn(ctx, "the steps that need %s see none of its CRDs, since it cannot be rendered: %v", s.Name, err)
	}
	return objects
}

// unknownInObjects returns the references without a value that may have a part in a step's objects.
func unknownInObjects(s *step) []reference.Reference {
	return slices.DeleteFunc(slices.Clone(s.prepared.Unknown), func(ref reference.Reference) bool {
		return s.kind.HasNoObjects || strings.HasPrefix(ref.Field, "waitFor")
	})
}

func warnOfUnknown(ctx context.Context, s *step) {
	var warnings []error
	for _, ref := range unknownInObjects(s) {
		warnings = append(warnings, s.errorf(strings.TrimSuffix(ref.Field, steps.InFile),
			"step %s: %s: %s is not known until the step %s has run, so the objects may differ from those of an apply",
			s.Name, ref.Field, ref, ref.Step))
	}
	for _, warning := range yamlfile.Split(yamlfile.InOrder(warnings)) {
		progress.Warn(ctx, "%v", warning)
	}
}

// mergeNamespaces leaves each Namespace with the first step that has it.
func mergeNamespaces(rendered []RenderedStep) {
	first := map[string]*object.Object{}
	for i := range rendered {
		rendered[i].Objects = slices.DeleteFunc(rendered[i].Objects, func(obj *object.Object) bool {
			if object.KindOf(obj) != object.Namespace || obj.GetName() == "" || reference.HasPlaceholder(object.RefOf(obj)) {
				return false
			}
			kept := first[obj.GetName()]
			if kept == nil {
				first[obj.GetName()] = obj
				return false
			}
			kept.Object = mergedNamespace(kept, obj)
			return true
		})
	}
}

// mergedNamespace does what an apply does: the first step stays the creator, and a later one adds its labels and
// annotations.
func mergedNamespace(first, later *object.Object) map[string]any {
	later = later.DeepCopy()
	unstructured.RemoveNestedField(later.Object, "metadata", "annotations", engine.CreatedBy)
	if len(later.GetAnnotations()) == 0 {
		later.SetAnnotations(nil)
	}
	if len(later.GetLabels()) == 0 {
		later.SetLabels(nil)
	}
	merged, _ := yamlfile.Overlay(first.Object, later.Object).(map[string]any)
	return merged
}
