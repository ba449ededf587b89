package release

import (
	"context"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// PlanInstall implements engine.Component.
func (r *Release) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	r, h, err := r.withHistory(ctx, env)
	if err != nil {
		return nil, err
	}
	return leaveToFlux(ctx, env, h, func() (*engine.Plan, error) { return r.planInstall(ctx, env, h) })
}

func (r *Release) planInstall(ctx context.Context, env *engine.Env, h *history) (*engine.Plan, error) {
	if wait := h.awaitHelm(env); wait != nil && !env.DryRun() {
		return &engine.Plan{Blocked: wait}, nil
	}
	options, err := r.nextRevision(h)
	if err != nil {
		return nil, err
	}
	if h.last().Status == helm.StatusDeployed {
		var crds []*object.Object
		var same bool
		if crds, same, err = r.sameInputs(ctx, env, h, options); same && err == nil {
			if err := r.checkValuesAgain(ctx, env, h, options); err != nil {
				return nil, err
			}
			return r.planRepair(ctx, env, h, crds)
		}
	}
	// Finding that out takes renderings, which a rerun is spared.
	if r.wasRenderedByHelm4(ctx, env, h) {
		progress.Note(ctx, "revision %d has the objects that Helm 4 renders, so the release stays with Helm 4",
			h.last().Number)
		r.spec.HelmVersion = int(helm.V4)
		return r.PlanInstall(ctx, env)
	}
	if err != nil {
		return nil, err
	}
	return r.planRevision(ctx, env, h, options)
}

// nextRevision decides between an install and an upgrade, and which values that gets.
// A release that has never worked is installed again, so that its install hooks do run.
func (r *Release) nextRevision(h *history) (renderOptions, error) {
	options := renderOptions{revision: h.last().Number + 1, values: r.given.Values}
	base := h.good()
	options.isInstall = base == nil || (r.spec.Replace && h.last().Status == helm.StatusFailed)
	if base == nil && r.spec.ReuseValues {
		base = h.latest()
	}
	switch {
	case base == nil || r.spec.ResetValues:
	case r.spec.ReuseValues:
		merged, defaults, err := r.version.ReuseValues(values.Copy(r.given.Values), base.release)
		if err != nil {
			return options, fmt.Errorf("reusing the values of revision %d: %w", base.release.Version, err)
		}
		options.values, options.defaults, options.inherits = merged, defaults, base
	case len(r.given.Values) == 0 && len(base.release.Config) > 0 && !options.isInstall:
		options.values, options.inherits = base.release.Config, base
	}
	return options, nil
}
