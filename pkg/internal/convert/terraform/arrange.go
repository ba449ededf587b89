package terraform

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// arrange names the steps, has them refer to their secrets, and puts each after those that it depends on.
func (t *translation) arrange(variables *variables) ([]any, error) {
	var steps []any
	names, taken := map[string]string{}, writer.Names{}
	for waiting := slices.Clone(t.Instances); len(waiting) > 0; {
		i := slices.IndexFunc(waiting, func(instance *eval.Instance) bool {
			return !slices.ContainsFunc(instance.After, func(address string) bool { return names[address] == "" })
		})
		if i < 0 {
			return nil, fmt.Errorf("%s: %s depends on itself, or on something that does",
				module.Position(waiting[0].Block.DefRange), waiting[0].Address)
		}
		instance := waiting[i]
		waiting = slices.Delete(waiting, i, i+1)

		wanted, _ := t.steps[instance.Address]["name"].(string)
		name := taken.Step(cmp.Or(withoutTokens(t.secrets, wanted), instance.BlockAddress()))
		names[instance.Address] = name
		delete(t.steps[instance.Address], "name")
		step, _ := variables.refer(t.steps[instance.Address], name).(fields)
		if release, ok := step["release"].(fields); ok && release["name"] == name {
			delete(release, "name")
		}
		step["name"] = name
		for _, address := range instance.After {
			writer.Add(step, "dependsOn", names[address])
		}
		steps = append(steps, step)
	}
	return steps, nil
}
