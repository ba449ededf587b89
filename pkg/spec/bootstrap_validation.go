package spec

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/yamlfile"
)

func (b *Bootstrap) mistakes() []error {
	var check checker
	check.require(b.Name != "", "name", "is required")
	for field, value := range map[string]string{"name": b.Name, "namespace": b.Namespace, "recordNamespace": b.RecordNamespace} {
		if !strings.Contains(value, "${") {
			check.namespace(field, value)
		}
	}
	for name, variable := range b.Vars {
		field := "vars." + name
		check.require(regexp.MustCompile(`^[\w-]+$`).MatchString(name), field, "a variable's name has only letters, digits, _ and -")
		sources := slices.DeleteFunc([]bool{variable.Env != "", variable.File != "", len(variable.Command) > 0}, func(given bool) bool { return !given })
		check.require(len(sources) <= 1, field, "can have only one of env, file and command")
	}
	for path := range b.Origin.Deferred {
		structural := regexp.MustCompile(`^(vars(\.[^.]+(\.sensitive)?)?|steps(\[\d+\](\.dependsOn)?)?)$`)
		check.require(!structural.MatchString(path), path, "must be written out; it cannot be a reference")
	}
	errs := locate(b.Origin, check.errs, "")

	head := *b
	head.Steps = nil
	for _, ref := range reference.In(head, b.Origin) {
		if ref.Step != "" && !strings.HasPrefix(ref.Field, "steps") {
			errs = append(errs, b.Origin.Errorf(ref.Field, "%s: only a step can use another's output", ref))
		} else {
			errs = append(errs, b.checkVariable(b.Origin, ref)...)
		}
	}
	return append(errs, b.stepMistakes()...)
}

func (b *Bootstrap) checkVariable(origin yamlfile.Origin, ref reference.Reference) []error {
	if _, declared := b.Vars[ref.Keys[0]]; declared || ref.Step != "" {
		return nil
	}
	return []error{origin.Errorf(ref.Field, "%s is not declared under vars%s", ref, suggest.Hint(ref.Keys[0], slices.Sorted(maps.Keys(b.Vars))))}
}

func (b *Bootstrap) stepMistakes() (errs []error) {
	names := make([]string, len(b.Steps))
	for i, step := range b.Steps {
		names[i] = step.Name
	}
	for i, step := range b.Steps {
		var check checker
		check.valid("name", step.Name, validation.IsDNS1123Label)
		check.require(slices.Index(names, step.Name) == i, "name", "an earlier step has this name too")
		for n, needed := range step.DependsOn {
			check.require(slices.Contains(names, needed), yamlfile.Item("dependsOn", n), "there is no step %q%s", needed, suggest.Hint(needed, names))
		}
		refs := reference.In(step, step.Origin)
		for _, ref := range refs {
			errs = append(errs, b.checkVariable(step.Origin, ref)...)
			check.require(ref.Step == "" || slices.Contains(names, ref.Step), ref.Field, "there is no step %q%s", ref.Step, suggest.Hint(ref.Step, names))
		}
		errs = append(errs, locate(step.Origin, check.errs, step.Name)...)
		// A setting that is not text yet may make others right, so such a step is checked once it has its values.
		if !slices.ContainsFunc(slices.Collect(maps.Keys(step.Origin.Deferred)), func(path string) bool { return strings.Contains(path, ".") }) {
			_, err := b.Resolve(step, func(reference.Reference) (reference.Value, error) { return reference.Value{Unknown: true}, nil }, nil)
			errs = append(errs, unjoin(err)...)
		}
	}
	if cycle := graph.Cycle(names, b.Needs()); cycle != nil {
		origin := b.Steps[slices.Index(names, cycle[0])].Origin
		errs = append(errs, origin.Errorf("dependsOn", "the steps wait for each other: %s", strings.Join(cycle, " -> ")))
	}
	return errs
}

// Needs returns, by step, the steps that must be ready first: those that it
// names, those whose outputs it uses, and for an operator the olm step.
func (b *Bootstrap) Needs() map[string][]string {
	needs := map[string][]string{}
	for _, step := range b.Steps {
		needed := slices.Clone(step.DependsOn)
		for _, ref := range reference.In(step, step.Origin) {
			if ref.Step != "" {
				needed = append(needed, ref.Step)
			}
		}
		if i := slices.IndexFunc(b.Steps, func(other Step) bool { return other.OLM != nil }); step.Operator != nil && i >= 0 {
			for _, other := range b.Steps[i:] {
				if other.OLM != nil {
					needed = append(needed, other.Name)
				}
			}
		}
		slices.Sort(needed)
		needs[step.Name] = slices.Compact(needed)
	}
	return needs
}
