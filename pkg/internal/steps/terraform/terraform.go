// Package terraform is the step that launches Terraform: it stores a
// configuration, starts the runner in a pod or on this machine, and follows it.
package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Component is one named configuration.
type Component struct {
	spec  spec.Terraform
	names names
	// module and bundle are the content of spec.Dir, and nil without one.
	module *module.Module
	bundle *bundle.Bundle
	// sensitive holds the secret parts of the variables, by the variables' names.
	sensitive map[string][]string
	// validating is set by PlanValidation.
	validating bool
}

// New returns the component for settings that have their defaults.
func New(settings spec.Terraform) *Component {
	return &Component{spec: settings, names: names{namespace: settings.Namespace, name: settings.Name}}
}

// Load reads the folder and the variables.
func (c *Component) Load(_ context.Context, env *engine.Env) error {
	if image := cmp.Or(c.spec.Image, releaseImage); !c.spec.Local && env.Mirrors.Image(image) != image {
		c.spec.Image = env.Mirrors.Image(image)
	}
	if _, err := runner.BackoffFromEnvironment(); err != nil || c.spec.Dir == "" {
		return err
	}
	if info, err := os.Stat(c.spec.Dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; give its folder", c.spec.Dir)
	}
	loaded, err := module.Load(c.spec.Dir)
	if err != nil {
		return err
	}
	assignments, err := c.assignments()
	if err != nil {
		return err
	}
	values, err := loaded.Values(assignments)
	if err != nil {
		return err
	}
	if err := c.checkVariables(env, loaded, values); err != nil {
		return err
	}
	c.module = loaded
	c.bundle, err = bundle.Pack(loaded, values)
	return err
}

// Inputs implements engine.Reader.
func (c *Component) Inputs() engine.Inputs {
	return engine.Inputs{Parts: map[string]any{"Terraform files and variables": c.bundle}}
}

// PlanValidation is the engine.Planner of a preview that validates the configuration, and does not plan it.
func (c *Component) PlanValidation(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	c.validating = true
	if err := c.Load(ctx, env); err != nil {
		return nil, err
	}
	return c.PlanInstall(ctx, env)
}

// Render returns the objects of an apply.
func (c *Component) Render(context.Context, *engine.Env) ([]*object.Object, error) {
	if c.bundle == nil {
		return nil, errors.New("a folder is needed: the stored configuration cannot be read without a cluster")
	}
	// The objects of a local run are the same whether this machine has the program or not.
	how, err := c.launch(nil)
	if err != nil && !how.Local {
		return nil, err
	}
	return c.newRun(runner.Apply, how, state.Storage(c.spec.StateStorage)).objects(), nil
}
