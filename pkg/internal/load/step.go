package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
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

// Repository returns the nearest repository of a name, with its references replaced, or nil.
func (s *Step) Repository(ctx context.Context, access Access, name string) (*spec.Repository, error) {
	access.Outputs = nil
	for at := range s.scope.outward() {
		written, declared := at.file.Repositories[name]
		if !declared {
			continue
		}
		var unknown reference.Value
		found, err := reference.Resolve(written, noting(at.lookup(ctx, nil, access), &unknown), at.secrets)
		if err == nil && unknown.Unknown {
			err = fmt.Errorf("the repository %s is not known without its variables", name)
		}
		if err == nil && found.URL == "" {
			err = yamlfile.OriginOf(&found).Errorf("url", "the url of the repository %s is empty", name)
		}
		settings.AnchorPaths(&found, func(string) string { return at.dir() })
		return &found, err
	}
	return nil, nil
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
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return errors.Join(reference.Mistakes[spec.Step](order, func(field, reason string) error {
		return &spec.FieldError{Field: field, Reason: reason}
	})...)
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
	links := spec.Step{DependsOn: s.DependsOn, Labels: s.Labels}
	*yamlfile.OriginOf(&links) = origin.Only("dependsOn", "labels")
	links, err := reference.Resolve(links, s.scope.early(ctx, s), s.scope.secrets)
	if err != nil {
		return err
	}
	*origin, s.Labels, s.DependsOn = origin.Without("dependsOn", "labels"), links.Labels, nil
	var errs []error
	for i, name := range links.DependsOn {
		field := yamlfile.Item("dependsOn", i)
		found := s.scope.names.find(name)
		if found == nil {
			errs = append(errs, origin.Errorf(field, "step %s: %s: %w", s.Name, field, s.scope.names.errUnknown(name)))
			continue
		}
		s.DependsOn = append(s.DependsOn, found.steps...)
	}
	return errors.Join(errs...)
}

func (s *Step) findUses(ctx context.Context) error {
	origin := yamlfile.OriginOf(s)
	refs, _ := reference.Find(s.Step)
	s.InFiles = s.findInFiles(ctx)
	var errs []error
	for i, ref := range slices.Concat(refs, s.InFiles) {
		if !s.Defines(ref) && isMeantAsReference(ref) {
			progress.Warn(
				ctx,
				"%v",
				origin.Errorf(ref.Field, "%s stays as it is, since it counts only with %s; to say that this is meant, write $${",
					ref, map[reference.Root]string{reference.Environment: "environments", reference.Each: "forEach"}[ref.Root]),
			)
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

// isMeantAsReference tells the forms that are likely a slip from other programs' uses of the same words.
func isMeantAsReference(ref reference.Reference) bool {
	return slices.Contains([]string{"environment name", "each key", "each value"}, string(ref.Root)+" "+ref.Keys[0])
}

// findInFiles reads ahead, since the order of steps must be known before any is loaded. Loading reports what is wrong
// with a file.
func (s *Step) findInFiles(ctx context.Context) (refs []reference.Reference) {
	kind, origin := steps.KindOf(s.Step), yamlfile.OriginOf(s)
	for _, file := range kind.Substituted(s.Step) {
		value, err := s.scope.earlyReader(ctx, s, true).resolveData(s.scope, file.Path, *origin, file.Field)
		data, _ := reference.Reveal(value.Data)
		path, _ := reference.AsText(data)
		if err != nil || path == "" {
			continue
		}
		for text := range textsUnder(settings.Anchored(origin.Dir(s.scope.root, file.Field), path)) {
			for _, ref := range reference.InText(text) {
				if ref.Field = file.Field + steps.InFile; s.Defines(ref) {
					refs = append(refs, ref)
				}
			}
		}
	}
	return refs
}

// textsUnder yields the regular file at a path, or the YAML and JSON files in and under a folder.
func textsUnder(root string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if target, err := filepath.EvalSymlinks(root); err == nil {
			root = target
		}
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && (isManifest || path == root) {
				if text, err := textfile.ReadFile(path); err == nil && !yield(text) {
					return fs.SkipAll
				}
			}
			return nil
		})
	}
}
