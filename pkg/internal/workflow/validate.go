package workflow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/manifests"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Validate checks a file in each of its environments, or in the one that the options name. It contacts no cluster, and
// downloads, decrypts and runs nothing. The error is one that kept it from checking.
func (s *Session) Validate(ctx context.Context, file *spec.Bootstrap, options Options) (*Validation, error) {
	ctx = localonly.With(ctx)
	if err := s.obeyLock(file, options); err != nil {
		return nil, err
	}
	checker, err := load.NewChecker(ctx, file, options.Options, s.Runner.Secrets)
	if err != nil {
		return nil, err
	}
	result := &Validation{Environments: checker.Environments}
	for _, environment := range checker.Environments {
		found := &findings{}
		runner, session := *s.Runner, *s
		runner.Listener, session.Runner = found.hear, &runner
		ctx := progress.WithListener(ctx, found.hear)
		checked := checker.Open(ctx, environment)
		var all []*step
		if checked.File != nil {
			w := session.ofLoaded(checked.File, options, s.factoryFor(file, checked.File))
			validator{Workflow: w, found: found}.check(ctx)
			all = w.steps
		}
		found.add("", checked.Findings...)
		result.add(environment, all, found.all)
	}
	return result, context.Cause(ctx)
}

// validator checks the steps of one environment.
type validator struct {
	*Workflow

	found *findings
}

func (v validator) check(ctx context.Context) {
	v.found.add("", v.checkListsSteps())
	for _, s := range v.steps {
		v.found.add(s.Name, v.readSwitches(ctx, s))
	}
	hasMistakes := map[*step]bool{}
	for _, s := range v.steps {
		err := v.identifyToRun(ctx, s)
		if err != nil && (s.owner == "" || s.protect == nil) && len(s.Uses) == 0 && v.identify(ctx, s, true) == nil {
			// It is no output that keeps this step, which is to be absent, from being known.
			err = s.errorf("absent", "step %s: what it removes: %w", s.Name, localonly.Refusal("all of its variables"))
		}
		if s.leftOut == "" {
			err = v.prepareStep(ctx, s)
		}
		if v.found.add(s.Name, err); s.leftOut == "" && err != nil {
			hasMistakes[s] = true
		}
		if s.leftOut == "" && s.prepared == nil {
			// What does not depend on the mistake can still be checked.
			s.prepared, _ = v.resolveWhole(ctx, s, v.lenient())
		}
	}
	// isOpaque holds the steps that may bring APIs which the later ones do not get to see.
	var isOpaque sync.Map
	v.renderEach(func(s *step, runner *engine.Runner) (objects []*object.Object, _ error) {
		if s.leftOut != "" || s.kind.OnlyWaits {
			return nil, nil
		}
		seesAll := !slices.ContainsFunc(graph.Closure(v.needs[s.key], v.needs), func(needed string) bool {
			_, opaque := isOpaque.Load(needed)
			return opaque
		})
		if s.prepared != nil && v.checkInputs(ctx, s, runner) && !hasMistakes[s] {
			objects = v.checkObjects(ctx, s, runner, seesAll)
		}
		if objects == nil {
			isOpaque.Store(s.key, true)
		}
		return objects, nil
	})
}

// checkInputs reads each of a step's files and its chart, and reports whether all that it could try were read.
func (v validator) checkInputs(ctx context.Context, s *step, runner *engine.Runner) (allRead bool) {
	allRead = true
	runner.EachPart(ctx, s.prepared, func(part engine.Part, read func() error) {
		if !part.IsKnown(s.prepared) {
			return // checkObjects says so.
		}
		err := read()
		hasPlaceholders := waitsFor(s.prepared, func(field string) bool { return field == part.Field+steps.InFile })
		if err == nil || (hasPlaceholders && strings.Contains(err.Error(), manifests.Replaced)) {
			return
		}
		allRead = false
		v.report(s, part.Field, err)
	})
	return allRead
}

// checkObjects loads a step, and renders one that is made of charts and files. It returns nil unless that has worked.
func (v validator) checkObjects(ctx context.Context, s *step, runner *engine.Runner, seesAll bool) []*object.Object {
	var objects []*object.Object
	checker, hasInputs := s.prepared.Component.(engine.Checker)
	err := runner.Load(ctx, s.prepared)
	if err == nil && hasInputs {
		objects, err = runner.Render(ctx, s.prepared)
	}
	var unknown []string
	for _, ref := range unknownInObjects(s) {
		unknown = append(unknown, ref.String())
	}
	// No value would make a file exist, unless it is in the path.
	isMissing := !hasInputs && errors.Is(err, fs.ErrNotExist) && !strings.Contains(err.Error(), reference.UnknownPrefix)
	switch {
	case localonly.IsRefusal(err) || isMissing || helm.IsSyntaxError(err):
		v.report(s, "", err)
	case len(unknown) > 0:
		v.leaveUnchecked(s, strings.Join(slices.Compact(slices.Sorted(slices.Values(unknown))), ", "), err)
	case err != nil && !seesAll && hasInputs && checker.AsksCluster():
		v.leaveUnchecked(s, "what the steps before it install", err)
	default:
		v.report(s, "", err)
	}
	return objects
}

// leaveUnchecked is for objects that depend on something unknown. A failure may be due to that, and so is no mistake.
func (v validator) leaveUnchecked(s *step, needed string, failure error) {
	message := fmt.Sprintf("step %s: its objects: it needs %s", s.Name, needed)
	if failure != nil {
		message += fmt.Sprintf("\nWithout that it fails: %v", failure)
	}
	v.found.note(Finding{Severity: Unchecked, Step: s.Name, Err: s.errorf("", "%s", message)})
}

// report notes an error at one of a step's fields. A program that is not on PATH may well be where the file is applied.
func (v validator) report(s *step, field string, err error) {
	for _, part := range yamlfile.Split(err) {
		if errors.Is(part, exec.ErrNotFound) {
			part = fmt.Errorf("%w: %w", part, localonly.Refusal("that program"))
		}
		v.found.add(s.Name, s.errorf(field, "step %s: %v", s.Name, part))
	}
}
