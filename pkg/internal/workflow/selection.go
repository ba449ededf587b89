package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Some of the reasons for which a step does not run.
const (
	reasonDisabled = "it is disabled"
	reasonAbsent   = "it is to be absent"
)

// isPartial reports whether the run leaves steps out on purpose.
func (w *Workflow) isPartial() bool { return len(w.Only)+len(w.Selectors)+len(w.Skip) > 0 }

// named returns the steps that names stand for. more holds further names that count, as those in the record do.
func (w *Workflow) named(names, more []string) (sets.Set[string], error) {
	all := sets.New[string]()
	var errs []error
	for _, name := range names {
		found, known := w.loaded.Named(name)
		if all.Insert(found...); slices.Contains(more, name) {
			all.Insert(name)
		} else if !known {
			errs = append(errs,
				fmt.Errorf("the file has no step %q%s", name, suggest.Hint(name, append(w.loaded.Names(), more...))))
		}
	}
	return all, errors.Join(errs...)
}

// chosen returns the steps that Only names and that any of the Selectors matches, or nil if there is neither.
func (w *Workflow) chosen(recorded []string) (sets.Set[string], error) {
	if len(w.Only)+len(w.Selectors) == 0 {
		if w.NoNeeds {
			return nil, errors.New("--no-needs goes with --only or -l")
		}
		return nil, nil
	}
	chosen, err := w.named(w.Only, recorded)
	if err != nil {
		return nil, err
	}
	if len(w.Only) > 0 && len(chosen) == 0 {
		return nil, fmt.Errorf("--only %s: no such step is in the file, since its when is false or its forEach is empty",
			strings.Join(w.Only, ","))
	}
	if len(w.Selectors) == 0 {
		return chosen, nil
	}
	matching := sets.New[string]()
	for _, text := range w.Selectors {
		found, err := w.matching(text)
		if err != nil {
			return nil, err
		}
		matching.Insert(found...)
	}
	if len(w.Only) > 0 {
		matching = matching.Intersection(chosen)
	}
	if len(matching) == 0 {
		return nil, errors.New("none of the steps that --only names has the labels that -l selects")
	}
	return matching, nil
}

func (w *Workflow) matching(text string) (names []string, err error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("-l: %w", err)
	}
	if selector.Empty() {
		return nil, errors.New("-l is empty, and would select every step")
	}
	present := sets.New[string]()
	for _, s := range w.steps {
		for key, value := range s.Labels {
			present.Insert(key + "=" + value)
		}
		if selector.Matches(labels.Set(s.Labels)) {
			names = append(names, s.Name)
		}
	}
	if len(names) == 0 {
		return nil, yamlfile.OriginOf(w.file).Errorf("steps", "-l %s matches no step; the steps have the labels: %s", text,
			cmp.Or(strings.Join(sets.List(present), ", "), "none"))
	}
	return names, nil
}

// selectSteps applies the run's selection, enabled and absent.
func (w *Workflow) selectSteps(ctx context.Context) error {
	if w.file == nil {
		return nil
	}
	chosen, chooseErr := w.chosen(nil)
	skipped, skipErr := w.named(w.Skip, nil)
	errs := []error{chooseErr, skipErr}
	needed := sets.New[string]()
	if !w.NoNeeds {
		needs := maps.Clone(w.needs)
		for name := range chosen {
			// Removing a step needs no other.
			if w.readAbsent(ctx, w.byKey[name], w.lenient()) == nil && w.byKey[name].isAbsent {
				delete(needs, name)
			}
		}
		needed.Insert(graph.Closure(sets.List(chosen), needs)...)
	}
	notChosen := "left out by --only"
	if len(w.Selectors) > 0 {
		notChosen = "left out by -l"
	}
	for _, s := range w.steps {
		switch {
		case skipped.Has(s.Name):
			s.leftOut = "left out by --skip"
		case chooseErr != nil || (chosen != nil && !chosen.Has(s.Name) && !needed.Has(s.Name)):
			s.leftOut = notChosen
		default:
			errs = append(errs, w.readSwitches(ctx, s))
			// Only a step that was asked for is removed.
			if s.isAbsent && chosen != nil && !chosen.Has(s.Name) {
				s.leftOut = notChosen
			}
			continue
		}
		_ = w.readAbsent(ctx, s, w.lenient()) // A step that does not run needs no variables.
	}
	return errors.Join(errs...)
}

// readSwitches counts a step as enabled while that depends on an output.
func (w *Workflow) readSwitches(ctx context.Context, s *step) error {
	bare, err := w.resolveField(ctx, s, spec.Step{Enabled: s.Enabled}, "enabled", w.strict())
	if err != nil {
		s.leftOut = "it is not known whether it is enabled"
		return err
	}
	if bare.Enabled != nil && !*bare.Enabled {
		s.leftOut, s.isDisabled, s.isAbsent = reasonDisabled, true, false
		return nil
	}
	if err := w.readAbsent(ctx, s, load.Access{}); err != nil {
		s.leftOut = "it is not known whether it is to be absent"
		return err
	}
	if !s.isAbsent {
		return nil
	}
	if s.leftOut = reasonAbsent; yamlfile.OriginOf(&bare).IsUnknown("enabled") {
		return s.errorf("enabled", "step %s: whether a step that is to be absent is enabled cannot depend on an output",
			s.Name)
	}
	return nil
}

func (w *Workflow) readAbsent(ctx context.Context, s *step, access load.Access) error {
	bare, err := w.resolveField(ctx, s, spec.Step{Absent: s.Absent}, "absent", access)
	s.isAbsent = err == nil && bare.Absent
	return err
}
