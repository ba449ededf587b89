package reference

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// Step is what decides a step's place in the order.
type Step struct {
	Name, Type string
	DependsOn  []string
	Uses       []Reference
	Origin     yamlfile.Origin
}

// Mistakes returns an error for each name that two steps have or none has, and for a cycle.
// invalid makes the error for a field.
func Mistakes[S any](steps []Step, invalid func(field, reason string) error) (errs []error) {
	names, first := make([]string, len(steps)), map[string]int{}
	for i, step := range slices.Backward(steps) {
		names[i], first[step.Name] = step.Name, i
	}
	for i, step := range steps {
		fail := func(field, format string, args ...any) {
			errs = append(errs,
				step.Origin.Errorf(field, "step %s: %w", step.Name, invalid(field, fmt.Sprintf(format, args...))))
		}
		exists := func(field, name string) {
			if _, found := first[name]; !found {
				fail(field, "there is no step %q%s", name, suggest.Hint(name, names))
			}
		}
		if step.Name != "" && first[step.Name] != i {
			fail("name", "an earlier step has this name too%s", steps[first[step.Name]].Origin.Elsewhere(step.Origin))
		}
		for n, needed := range step.DependsOn {
			exists(yamlfile.Item("dependsOn", n), needed)
		}
		for _, ref := range step.Uses {
			if ref.Step != "" {
				exists(ref.Field, ref.Step)
			}
		}
	}
	if cycle := graph.Cycle(names, Needs[S](steps)); cycle != nil {
		errs = append(errs,
			steps[first[cycle[0]]].Origin.Errorf("dependsOn", "the steps wait for each other: %s", strings.Join(cycle, " -> ")))
	}
	return errs
}

// Needs returns, by step, the steps that must be ready first: those that it names, those whose outputs it uses,
// and those of the kind that its own kind needs. S is the struct that declares the kinds.
func Needs[S any](steps []Step) map[string][]string {
	neededKind, ofKind := map[string]string{}, map[string][]string{}
	for field := range reflect.TypeFor[S]().Fields() {
		neededKind[settings.Key(field)] = field.Tag.Get("needs")
	}
	for _, step := range steps {
		ofKind[step.Type] = append(ofKind[step.Type], step.Name)
	}
	needs := make(map[string][]string, len(steps))
	for _, step := range steps {
		needed := slices.Clone(step.DependsOn)
		for _, ref := range step.Uses {
			if ref.Step != "" {
				needed = append(needed, ref.Step)
			}
		}
		if kind := neededKind[step.Type]; kind != "" {
			needed = append(needed, ofKind[kind]...)
		}
		slices.Sort(needed)
		needs[step.Name] = slices.Compact(needed)
	}
	return needs
}
