package load

import (
	"context"
	"errors"
	"iter"
	"maps"
	"os"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// scope is one file, or one of the times that it is included.
type scope struct {
	*loader

	parent *scope
	file   *spec.Bootstrap
	// source identifies the file on disk. It is nil for the main one if that has none.
	source os.FileInfo
	// steps are the file's, with their defaults.
	steps []spec.Step
	// head has the fields that hold for all of them, once resolveHead has run.
	head      *spec.Bootstrap
	variables map[string]*variable
	names     *names
	// excluded says that the when of its include, or of one above, is false.
	excluded bool
}

func (l *loader) newScope(parent *scope, file *spec.Bootstrap, names *names) *scope {
	s := &scope{loader: l, parent: parent, file: file, names: names, variables: map[string]*variable{}}
	l.scopes = append(l.scopes, s)
	for name, declared := range file.Vars {
		s.variables[name] = &variable{name: name, Variable: declared, scope: s, outer: parent.variable(name)}
	}
	for _, step := range file.Steps {
		s.steps = append(s.steps, s.withDefaults(step))
	}
	return s
}

// outward goes from a scope to the main file's.
func (s *scope) outward() iter.Seq[*scope] {
	return func(yield func(*scope) bool) {
		for at := s; at != nil; at = at.parent {
			if !yield(at) {
				return
			}
		}
	}
}

func (s *scope) origin() yamlfile.Origin { return *yamlfile.OriginOf(s.file) }

func (s *scope) dir() string { return s.origin().Dir(s.root, "") }

func (s *scope) withDefaults(step spec.Step) spec.Step {
	own := step.DependsOn
	for at := range s.outward() {
		if at.file.Defaults != nil {
			step = yamlfile.Inherit(step, *at.file.Defaults, reference.Is)
		}
	}
	if len(own) == 0 && slices.Contains(step.DependsOn, step.Name) {
		// The steps that all others need do not wait for each other.
		step.DependsOn = nil
	}
	return step
}

func (s *scope) hasDefaults() bool {
	for at := range s.outward() {
		if at.file.Defaults != nil {
			return true
		}
	}
	return false
}

// variable returns the nearest of a name, or nil. The scope may be nil.
func (s *scope) variable(name string) *variable {
	for at := range s.outward() {
		if found := at.variables[name]; found != nil {
			return found
		}
	}
	return nil
}

func (s *scope) variableNames() (names []string) {
	for at := range s.outward() {
		names = slices.AppendSeq(names, maps.Keys(at.variables))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// check returns the mistakes that show in the file as it is written, whatever the environment.
func (s *scope) check(ctx context.Context) error {
	merged := *s.file
	merged.Steps = s.steps
	errs := []error{s.file.Validate()}
	if s.hasDefaults() {
		merged.Defaults, yamlfile.OriginOf(&merged).IsPart = nil, true
		errs = []error{merged.Validate(), s.checkDefaults()}
	}
	head := *s.file
	head.Steps, head.Defaults = nil, nil
	inHead, _ := reference.Find(head)
	errs = append(errs, s.checkDeclared(s.origin(), inHead))
	warnings := reference.NearMisses(*s.file)
	for _, name := range slices.Sorted(maps.Keys(s.file.Vars)) {
		errs = append(errs, s.checkExpression(s.origin(), "vars."+name+".expr", s.file.Vars[name].Expr, true))
	}
	for _, include := range s.file.Include {
		errs = append(errs, s.checkExpression(*yamlfile.OriginOf(&include), "when", include.When, false))
	}
	for _, step := range s.steps {
		origin := *yamlfile.OriginOf(&step)
		refs, _ := reference.Find(step)
		loop, isExpression := step.ForEach.(string)
		if !isExpression {
			refs = append(refs, reference.FindInData(step.ForEach, "forEach")...)
		}
		errs = append(errs, s.checkDeclared(origin, refs), s.checkExpression(origin, "when", step.When, false),
			s.checkExpression(origin, "forEach", loop, false))
	}
	for _, warning := range warnings {
		progress.Warn(ctx, "%v", warning)
	}
	return yamlfile.InOrder(errs)
}

// checkDefaults returns the mistakes of the file without its steps, which need their defaults to be right.
func (s *scope) checkDefaults() error {
	head := *s.file
	head.Steps = nil
	return head.Validate()
}

func (s *scope) checkDeclared(origin yamlfile.Origin, refs []reference.Reference) error {
	var errs []error
	for _, ref := range refs {
		if ref.Root == reference.Variable && s.variable(ref.Keys[0]) == nil {
			errs = append(errs, ref.Undeclared(origin, s.variableNames()))
		} else if ref.Root == reference.Condition {
			errs = append(errs, s.checkExpression(origin, ref.Field, ref.Keys[0], false))
		}
	}
	return errors.Join(errs...)
}

func (s *scope) checkExpression(origin yamlfile.Origin, field, text string, mayUseOutputs bool) error {
	if text == "" {
		if written := origin.Written(field); written != nil && written.IsText() {
			return origin.Errorf(field, "%s: the expression is empty", field)
		}
		return nil
	}
	refs, err := s.expressions.References(text)
	if err != nil {
		return origin.Errorf(field, "%s: %w", field, err)
	}
	for i, ref := range refs {
		if refs[i].Field = field; ref.Root == reference.Output && !mayUseOutputs {
			return origin.Errorf(field, "%s: %w", field, errTooEarly(ref))
		}
	}
	return s.checkDeclared(origin, refs)
}
