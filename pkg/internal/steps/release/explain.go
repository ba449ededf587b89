package release

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
)

// renderOrExplain is render for a rendering whose error the user sees.
func (r *Release) renderOrExplain(ctx context.Context, env *engine.Env, options renderOptions) (*rendering, error) {
	rendered, failure := r.render(ctx, env, options)
	if failure == nil {
		return rendered, rendered.checkPatches(ctx, env)
	}
	if ctx.Err() != nil {
		return nil, failure
	}
	cause, inChart := errors.AsType[*helm.ChartError](failure)
	if !inChart || !cause.InTemplate {
		r.learnSecrets(progress.Muted(ctx), env, options)
	}
	// Nobody sees a hint under Wanted. A request that has failed may succeed for the other Helm by chance.
	if env.Mode == engine.ListObjects || !inChart || cause.InLookup() {
		return nil, failure
	}
	return nil, r.withHelmHint(ctx, env, options, failure)
}

// checkPatches fails for a patch that matches nothing, unless the rendering is a guess at what a cluster would bring.
func (r *rendering) checkPatches(ctx context.Context, env *engine.Env) error {
	isGuess := env.Cluster == nil || env.Mode == engine.PreviewLater || env.Mode == engine.ListObjects
	if r.unmatched != nil && isGuess && r.mayGrow() {
		progress.Warn(ctx, "%v\nThe chart's objects depend on the cluster; an apply fails if that is still so", r.unmatched)
		return nil
	}
	return r.unmatched
}

// learnSecrets renders without the checks and programs that may have failed. Their errors may quote a value, and only
// a rendering shows that it goes into a Secret.
func (r *Release) learnSecrets(ctx context.Context, env *engine.Env, options renderOptions) {
	lenient := *r
	lenient.spec.SkipSchemaValidation, lenient.spec.Lint, lenient.patches, lenient.postRenderer = true, false, nil, nil
	_, _ = lenient.render(ctx, env, options)
}

// withHelmHint names the other version of Helm, if that does better with the chart.
func (r *Release) withHelmHint(ctx context.Context, env *engine.Env, options renderOptions, failure error) error {
	other, err := r.withVersion(progress.Muted(ctx), r.version.Other())
	if err != nil {
		return failure
	}
	// The user's program has no part in the failure, and is not run to explain it.
	other.postRenderer = nil
	_, err = other.render(progress.Muted(ctx), env, options)
	unknown := regexp.MustCompile(`function "\w+" not defined`).FindString(failure.Error())
	switch {
	case err == nil:
		return fmt.Errorf("%w\nHelm %d renders this chart: use %s", failure, other.version, other.version.Setting(ctx))
	case unknown != "" && !strings.Contains(err.Error(), unknown):
		return fmt.Errorf("%w\nHelm %d has that function: use %s", failure, other.version, other.version.Setting(ctx))
	default:
		return failure
	}
}
