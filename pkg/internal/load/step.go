package load

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Step is a step with its defaults and its full name. Its DependsOn has full names, and its Labels no references.
type Step struct {
	spec.Step

	// File has the fields of the step's file that hold for all its steps.
	File *spec.Bootstrap
	// Uses holds a reference for each step whose outputs a field uses, itself or through a variable.
	Uses []reference.Reference
	// InFiles holds the references that were found in the files in which the step replaces them.
	InFiles []reference.Reference
	// FileDigests holds the SHA-256 of each file that has one of those.
	FileDigests []string

	scope *scope
	// each is what ${each...} refers to, or nil, and key its key.
	each map[string]any
	key  string
}

// Lookup returns what the step's references mean.
func (s *Step) Lookup(ctx context.Context, access Access) reference.Lookup {
	return s.scope.lookup(ctx, s, access)
}

// Defines reports whether a reference has a meaning for the step.
func (s *Step) Defines(ref reference.Reference) bool {
	switch ref.Root {
	case reference.Variable:
		return s.scope.variable(ref.Keys[0]) != nil
	case reference.Output:
		return s.scope.names.find(ref.Step) != nil
	default:
		return s.scope.defines(ref.Root, s)
	}
}

// UsesOutputs reports whether a reference may need the output of a step.
func (s *Step) UsesOutputs(ref reference.Reference) bool {
	return len(s.scope.neededFor(ref).outputs) > 0
}

// link finds out what each step needs, now that all have their names.
func (l *loader) link(ctx context.Context) error {
	var errs []error
	var order []reference.Step
	for _, step := range l.file.Steps {
		errs = append(errs, step.resolveLinks(ctx), step.findUses(ctx))
		order = append(order, step.Order())
	}
	for _, step := range l.file.Excluded {
		_ = step.findUses(progress.Muted(ctx)) // Only removing it could show that.
	}
	for _, s := range l.scopes {
		for _, name := range slices.Sorted(maps.Keys(s.file.Vars)) {
			for _, use := range s.variables[name].neededAtMost().outputs {
				if use.scope == s && !s.excluded && s.names.find(use.name) == nil {
					errs = append(errs, s.origin().Errorf("vars."+name, "vars.%s: %w", name, s.names.errUnknown(use.name)))
				}
			}
		}
	}
	if err := l.tolerate(errors.Join(errs...)); err != nil {
		return err
	}
	return l.tolerate(errors.Join(reference.Mistakes[spec.Step](order, func(field, reason string) error {
		return &spec.FieldError{Field: field, Reason: reason}
	})...))
}

// Order returns what decides the step's place in the order.
func (s *Step) Order() reference.Step {
	return reference.Step{
		Name:      s.Name,
		Type:      s.Type(),
		DependsOn: s.DependsOn,
		Uses:      s.Uses,
		Origin:    *yamlfile.OriginOf(s),
	}
}

// resolveLinks replaces the references in dependsOn and labels, and the names in dependsOn.
func (s *Step) resolveLinks(ctx context.Context) error {
	origin := yamlfile.OriginOf(s)
	links, err := s.links(s.scope.early(ctx, s))
	if err != nil {
		links = spec.Step{}
	}
	*origin, s.Labels, s.DependsOn = origin.Without("dependsOn", "labels"), links.Labels, nil
	errs := []error{err}
	if s.scope.checked != nil {
		maps.DeleteFunc(s.Labels, func(key, value string) bool { return isPlaceholder(key + value) })
	}
	for i, name := range links.DependsOn {
		if s.scope.checked != nil && isPlaceholder(name) {
			continue // Its variable is listed as not checked.
		}
		field := yamlfile.Item("dependsOn", i)
		found := s.scope.names.find(name)
		if found == nil {
			errs = append(errs, origin.Errorf(field, "step %s: %s: %w", s.Name, field, s.scope.names.errUnknown(name)))
			continue
		}
		s.DependsOn = append(s.DependsOn, s.stepsBehind(ctx, found, sets.New[*Step]())...)
	}
	s.DependsOn = slices.Compact(slices.Sorted(slices.Values(s.DependsOn)))
	return errors.Join(errs...)
}

// stepsBehind returns the steps of a group. In place of those that are not in the file it returns what they depend on,
// so that the others keep their order in every environment.
func (s *Step) stepsBehind(ctx context.Context, named *group, seen sets.Set[*Step]) []string {
	all := slices.Clone(named.steps)
	for _, excluded := range named.excluded {
		if seen.Has(excluded) || (named.first != nil && named.instances == nil) {
			continue // Another step has its name.
		}
		seen.Insert(excluded)
		links, _ := excluded.links(excluded.Lookup(ctx, Access{Lenient: true}))
		for _, name := range links.DependsOn {
			if found := excluded.scope.names.find(name); found != nil {
				all = append(
					all,
					slices.DeleteFunc(s.stepsBehind(ctx, found, seen), func(name string) bool { return name == s.Name })...)
			}
		}
	}
	return all
}

func (s *Step) links(lookup reference.Lookup) (spec.Step, error) {
	links := spec.Step{DependsOn: s.DependsOn, Labels: s.Labels}
	*yamlfile.OriginOf(&links) = yamlfile.OriginOf(s).Only("dependsOn", "labels")
	return reference.Resolve(links, lookup, s.scope.secrets)
}

func (s *Step) findUses(ctx context.Context) error {
	origin := yamlfile.OriginOf(s)
	refs, _ := reference.Find(s.Step)
	s.InFiles = s.findInFiles(ctx)
	var errs []error
	for i, ref := range slices.Concat(refs, s.InFiles) {
		if warning := reference.WarningOfUndefined(ref); warning != "" && !s.Defines(ref) {
			progress.Warn(ctx, "%v", origin.Errorf(ref.Field, "%s", warning))
		}
		for _, use := range s.scope.neededFor(ref).outputs {
			source, err := use.scope.names.source(use.name, s)
			switch {
			case err == nil:
				ref.Step = source
				s.Uses = append(s.Uses, ref)
			// An expression may not take the branch, and what was found in a file may be in a comment.
			case ref.Root == reference.Output && i < len(refs):
				errs = append(errs, origin.Errorf(ref.Field, "step %s: %s: %w", s.Name, ref.Field, err))
			}
		}
	}
	return errors.Join(errs...)
}
