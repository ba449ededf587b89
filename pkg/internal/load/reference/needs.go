package reference

import "slices"

// Step is what decides a step's place in the order.
type Step struct {
	Name, Type string
	DependsOn  []string
	Uses       []Reference
}

// Needs returns, by step, the steps that must be ready first: those that it
// names, those whose outputs it uses, and for an operator the olm step.
func Needs(steps []Step) map[string][]string {
	var olm []string
	for _, step := range steps {
		if step.Type == "olm" {
			olm = append(olm, step.Name)
		}
	}
	needs := make(map[string][]string, len(steps))
	for _, step := range steps {
		needed := slices.Clone(step.DependsOn)
		for _, ref := range step.Uses {
			if ref.Step != "" {
				needed = append(needed, ref.Step)
			}
		}
		if step.Type == "operator" {
			needed = append(needed, olm...)
		}
		slices.Sort(needed)
		needs[step.Name] = slices.Compact(needed)
	}
	return needs
}
