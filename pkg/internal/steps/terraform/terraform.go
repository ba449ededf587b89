// Package terraform is the step that launches Terraform: it stores a
// configuration, starts the runner in a pod or on this machine, and follows it.
package terraform

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/tfmodule"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Component is one named configuration.
type Component struct {
	// OnlyValidate makes a preview validate the configuration, and not plan it.
	OnlyValidate bool

	spec  spec.Terraform
	names names
	// bundle is the content of spec.Dir, and nil without one.
	bundle *bundle.Bundle
}

// New returns the component for settings that have their defaults.
func New(settings spec.Terraform) *Component {
	return &Component{spec: settings, names: names{namespace: settings.Namespace, name: settings.Name}}
}

// Load reads the folder and the variables.
func (c *Component) Load(_ context.Context, env *engine.Env) error {
	if _, err := terraformer.BackoffFromEnvironment(); err != nil || c.spec.Dir == "" {
		return err
	}
	if info, err := os.Stat(c.spec.Dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; give its folder", c.spec.Dir)
	}
	module, err := tfmodule.Load(c.spec.Dir)
	if err != nil {
		return err
	}
	assignments, err := c.assignments()
	if err != nil {
		return err
	}
	values, err := module.Values(assignments)
	if err != nil {
		return err
	}
	if err := c.checkVariables(env, module, values); err != nil {
		return err
	}
	c.bundle, err = bundle.Pack(module, values)
	return err
}

func (c *Component) assignments() ([]tfmodule.Assignment, error) {
	var all []tfmodule.Assignment
	for _, file := range c.spec.VarFiles {
		all = append(all, tfmodule.Assignment{File: file})
	}
	for _, name := range slices.Sorted(maps.Keys(c.spec.Vars)) {
		if text, ok := c.spec.Vars[name].(string); ok {
			all = append(all, tfmodule.Assignment{Name: name, Text: text})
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
		all = append(all, tfmodule.Assignment{Name: name, Value: &value.Value})
	}
	return all, nil
}

// checkVariables finds what Terraform would refuse, before a pod is spent on it.
func (c *Component) checkVariables(env *engine.Env, module *tfmodule.Module, values map[string]cty.Value) error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(module.Variables)) {
		variable := module.Variables[name]
		given, ok := values[name]
		if ok {
			if variable.Sensitive {
				hide(env, given)
			}
			_, err := variable.Resolve(&given)
			errs = append(errs, err)
		} else if len(c.spec.EnvFromSecret) == 0 && !c.OnlyValidate { // a Secret may hold TF_VAR_name
			_, err := variable.Resolve(nil)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func hide(env *engine.Env, value cty.Value) {
	for _, part := range cty.DeepValues(value) {
		if part.Type() == cty.String && !part.IsNull() {
			env.Secrets.Add(part.AsString())
		}
	}
}

// refuseLocalState keeps a folder that was applied by hand from being applied a second time.
func (c *Component) refuseLocalState(stored []byte) error {
	if c.spec.Dir == "" || !state.IsEmpty(stored) {
		return nil
	}
	path := filepath.Join(c.spec.Dir, state.Key)
	text, _ := os.ReadFile(path)
	if local, err := state.Parse(text); err == nil && len(local.Resources) == 0 {
		return nil
	}
	return fmt.Errorf("%s holds a state and the cluster has none, so everything would be made twice: run \"kubectl bootstrap terraform state push -n %s %s %[1]s\" first",
		path, c.names.namespace, c.names.name)
}

// Render returns the objects of an apply.
func (c *Component) Render(context.Context, *engine.Env) ([]*object.Object, error) {
	if c.bundle == nil {
		return nil, errors.New("a folder is needed: the stored configuration cannot be read without a cluster")
	}
	how, err := c.launch(nil)
	if err != nil {
		return nil, err
	}
	r := c.newRun(terraformer.Apply, how, state.Storage(c.spec.StateStorage))
	objects := r.inputs()
	if !how.Local {
		objects = append(append(objects, r.access()...), r.workload())
	}
	return objects, nil
}
