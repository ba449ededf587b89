package terraform

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

func (c *Component) assignments() ([]module.Assignment, error) {
	var all []module.Assignment
	for _, file := range c.spec.VarFiles {
		all = append(all, module.Assignment{File: file})
	}
	for _, name := range slices.Sorted(maps.Keys(c.spec.Vars)) {
		if text, ok := c.spec.Vars[name].(string); ok {
			all = append(all, module.Assignment{Name: name, Text: text})
			continue
		}
		var value ctyjson.SimpleJSONValue
		encoded, err := json.Marshal(c.spec.Vars[name])
		if err == nil {
			err = value.UnmarshalJSON(encoded)
		}
		if err != nil {
			return nil, fmt.Errorf("the variable %q: %w", name, err)
		}
		all = append(all, module.Assignment{Name: name, Value: &value.Value})
	}
	return all, nil
}

// checkVariables finds what Terraform would refuse, before a pod is spent on it.
func (c *Component) checkVariables(env *engine.Env, loaded *module.Module, values map[string]cty.Value) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(loaded.Variables)) {
		variable := loaded.Variables[name]
		given, ok := values[name]
		if ok {
			c.noteSensitive(env.Secrets, name, variable.Sensitive, given)
			_, err := variable.Resolve(&given)
			errs = append(errs, err)
		} else if len(c.spec.EnvFromSecret) == 0 && !c.validating { // a Secret may hold TF_VAR_name
			_, err := variable.Resolve(nil)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
