package reference

import (
	"reflect"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// Step is what decides a step's place in the order.
type Step struct {
	Name, Type string
	DependsOn  []string
	Uses       []Reference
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
