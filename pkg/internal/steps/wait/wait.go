// Package wait is the step of no kind. It has nothing in the cluster, and the engine waits for its waitFor.
package wait

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Wait is the engine.Component.
type Wait struct{}

// Load implements engine.Component.
func (Wait) Load(context.Context, *engine.Env) error { return nil }

// Render implements engine.Component.
func (Wait) Render(context.Context, *engine.Env) ([]*object.Object, error) { return nil, nil }

// PlanInstall implements engine.Component.
func (Wait) PlanInstall(context.Context, *engine.Env) (*engine.Plan, error) {
	return &engine.Plan{State: report.Current, Action: report.Unchanged, Ready: true}, nil
}

// PlanRemoval implements engine.Component.
func (Wait) PlanRemoval(context.Context, *engine.Env) (*engine.Plan, error) {
	return engine.Nothing(), nil
}

// Status implements engine.Component.
func (Wait) Status(context.Context, *engine.Env) (*engine.Status, error) {
	return &engine.Status{State: report.Current}, nil
}
