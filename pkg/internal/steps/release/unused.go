package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/unused"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
)

// checkValues warns of the values that have no effect on a rendering, or with env.StrictValues fails for them.
// replaced is the revision that the rendering is to follow, or nil.
func (r *Release) checkValues(ctx context.Context, env *engine.Env, rendered *rendering, replaced *revision) error {
	isGuess := env.Cluster == nil || env.Mode == engine.PreviewLater
	return r.reportUnused(ctx, env, rendered, replaced, isGuess && rendered.mayGrow())
}

// checkValuesAgain is for a release that is unchanged. Who asks for strict values expects the same answer whether or
// not an earlier run has installed them.
func (r *Release) checkValuesAgain(ctx context.Context, env *engine.Env, h *history, options renderOptions) error {
	if !env.StrictValues {
		return nil
	}
	options.revision, options.isInstall = h.last().Number, h.latest().wasInstall()
	rendered, err := r.onlyTemplates().render(ctx, env, options)
	if err != nil {
		return err
	}
	return r.checkValues(ctx, env, rendered, nil)
}

// checkValuesAhead lets strict values fail a run before any of its steps has written.
func (r *Release) checkValuesAhead(ctx context.Context, env *engine.Env) error {
	if !env.StrictValues || r.spec.CRDsOnly || env.Mode == engine.ListObjects {
		return nil
	}
	// The step gives the warnings when it runs, and fails then if its chart still cannot be rendered.
	muted := progress.Muted(ctx)
	if chosen, err := r.withVersion(muted, r.offlineVersion()); err == nil {
		if rendered, err := chosen.onlyTemplates().render(muted, env, chosen.firstInstall()); err == nil {
			isGuess := rendered.mayGrow() || r.spec.ReuseValues
			if chosen.reportUnused(muted, env, rendered, nil, isGuess) != nil {
				// The step will not run, so this is the last chance for its warnings.
				return chosen.reportUnused(ctx, env, rendered, nil, isGuess)
			}
		}
	}
	return nil
}

// onlyTemplates returns the release without what follows the rendering of its templates, such as the user's program.
func (r *Release) onlyTemplates() *Release {
	plain := *r
	plain.spec.Lint, plain.patches, plain.postRenderer = false, nil, nil
	return &plain
}

// reportUnused fails only for what is sure, if the rendering is a guess at what the step will get.
func (r *Release) reportUnused(
	ctx context.Context,
	env *engine.Env,
	rendered *rendering,
	replaced *revision,
	isGuess bool,
) error {
	found, err := unused.Find(ctx, r.toCheck(rendered, replaced))
	if err != nil {
		return err
	}
	progress.Verbose(ctx, progress.Decisions, "checking its values took %d renderings", found.Renderings)
	if found.Undecided > 0 {
		progress.Warn(ctx, "%d values were not checked for an effect, since that would take too long", found.Undecided)
	}
	isGuess = isGuess || slices.ContainsFunc(values.Leaves(rendered.from.Values), isPlaceholder)
	var mistakes []error
	for _, value := range found.Values {
		switch message := r.describeUnused(value, replaced); {
		case message == "":
		case env.StrictValues && (!isGuess || value.IsSure):
			mistakes = append(mistakes, errors.New(message))
		default:
			progress.Warn(ctx, "%s", message)
		}
	}
	return errors.Join(mistakes...)
}

func isPlaceholder(leaf any) bool {
	text, _ := leaf.(string)
	return strings.Contains(text, reference.UnknownPrefix)
}

func (r *Release) toCheck(rendered *rendering, replaced *revision) unused.Release {
	release := unused.Release{
		Version: r.version, Chart: rendered.release.Chart, ReusedDefaults: rendered.stamp.ReusedDefaults,
		Load:    func() (*helm.Chart, error) { return r.chart.Load(r.version) },
		Options: rendered.from, Manifest: rendered.release.Manifest,
	}
	if replaced != nil && !rendered.hasChartOf(replaced) {
		release.Earlier = replaced.release
	}
	return release
}

func (r *revision) hasChartOf(other *revision) bool {
	if other.stamp != nil && other.stamp.Chart != "" {
		return other.stamp.Chart == r.stamp.Chart
	}
	return helm.SameChart(other.release.Chart, r.release.Chart)
}

// describeUnused returns "" for a value that is no mistake of this run's. It names keys, and never a value.
func (r *Release) describeUnused(value unused.Value, replaced *revision) string {
	key, isGiven := r.given.Locate(value.Path)
	if value.Past == unused.NoPast && (!isGiven || (key.HasAnchor && value.Nearest == "")) {
		return ""
	}
	if !isGiven {
		key.Place = fmt.Sprintf("the values of revision %d", replaced.release.Version)
	}
	message := fmt.Sprintf("%s: the value %s has no effect", key.Place, strings.Join(value.Path, "."))
	switch value.Past {
	case unused.HadEffect:
		message += " any more; it had one with " + chartOf(replaced)
	case unused.WasInDefaults:
		message += "; it was in the defaults of " + chartOf(replaced)
	case unused.NoPast:
		if last := value.Path[len(value.Path)-1]; strings.Contains(last, ".") && value.Nearest == "" {
			message += fmt.Sprintf("; %q is one key with a dot in it, and not a path", last)
		} else if value.Nearest == "" {
			message += ", and is not in the chart's defaults"
		}
	}
	if value.Nearest != "" {
		message += fmt.Sprintf("; did you mean %q?", value.Nearest)
	}
	return message
}

func chartOf(stored *revision) string {
	chart := stored.release.Chart.Metadata
	return fmt.Sprintf("%s %s in revision %d", chart.Name, chart.Version, stored.release.Version)
}
