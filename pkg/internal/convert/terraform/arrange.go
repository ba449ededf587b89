package terraform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// arrange names the steps, hides their secrets, and puts each after those that it depends on.
func arrange(actual, disguised *translation, secrets *secrets) ([]any, error) {
	var steps []any
	names, taken := map[string]string{}, map[string]bool{}
	for waiting := slices.Clone(actual.Instances); len(waiting) > 0; {
		i := slices.IndexFunc(waiting, func(instance *eval.Instance) bool {
			return !slices.ContainsFunc(instance.After, func(address string) bool { return names[address] == "" })
		})
		if i < 0 {
			return nil, fmt.Errorf("%s: %s depends on itself, or on something that does",
				module.Position(waiting[0].Block.DefRange), waiting[0].Address)
		}
		instance := waiting[i]
		waiting = slices.Delete(waiting, i, i+1)

		// Unless a secret is part of it, the name is the same in both.
		wanted, _ := disguised.steps[instance.Address]["name"].(string)
		name := label(cmp.Or(wanted, instance.BlockAddress()))
		for n, base := 2, name; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		names[instance.Address], taken[name] = name, true
		delete(actual.steps[instance.Address], "name")
		step, _ := secrets.hide(actual.steps[instance.Address], disguised.steps[instance.Address], name).(fields)
		if release, ok := step["release"].(fields); ok && release["name"] == name {
			delete(release, "name")
		}
		step["name"] = name
		for _, address := range instance.After {
			add(step, "dependsOn", names[address])
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// label makes a DNS label of a text, with room for a number.
func label(text string) string {
	words := word.FindAllString(strings.ToLower(text), -1)
	return cmp.Or(strings.TrimRight(fmt.Sprintf("%.57s", strings.Join(words, "-")), "-"), "step")
}
