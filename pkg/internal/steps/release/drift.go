package release

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// drift compares some of the deployed revision's objects with the cluster.
func (r *Release) drift(
	ctx context.Context,
	env *engine.Env,
	h *history,
	objects []*object.Object,
) (apply.Writer, []*apply.Edit, error) {
	writer, deployed := r.writer(env), h.latest()
	writer.Recreation = env.Recreation(h.stored())
	writer.DropUnknownFields = true // The server dropped them when the revision was made.
	writer.DuringHooks = func(at time.Time) bool { return duringHooks(deployed.release, at) }
	// Helm 4 would find its next apply in conflict with an update, even under its own name.
	writer.AsApplied = deployed.release.ApplyMethod == helm.ServerSide
	live, err := cached(ctx, env.Cluster, objects)
	if err != nil {
		return writer, nil, err
	}
	edits := slices.DeleteFunc(apply.NewEdits(objects, live), func(edit *apply.Edit) bool {
		return edit.Live == nil && object.RunsOnce(edit.Desired)
	})
	env.Secrets.AddSecrets(live...)
	refusals := writer.Preview(ctx, edits)

	// Rendering is slow, so it waits until there is something to excuse.
	edited := slices.DeleteFunc(slices.Clone(edits), func(edit *apply.Edit) bool {
		return edit.Unchanged || edit.Live == nil
	})
	if len(edited) == 0 || ctx.Err() != nil {
		return writer, edits, refusals
	}
	upgrade := r.upgradeWithSameInputs(ctx, env, deployed)
	var differs bool
	for _, edit := range edited {
		if next := upgrade[object.RefOf(edit.Desired)]; next != nil && !reflect.DeepEqual(next.Object, edit.Desired.Object) {
			edit.Upgrade, differs = next, true
		}
	}
	if differs {
		refusals = writer.Preview(ctx, edits)
	}
	return writer, edits, refusals
}

// cached may return live objects that are seconds old. A repair has no StillValid, so it reads them again under the
// Lease.
func cached(ctx context.Context, cluster *kube.Cluster, objects []*object.Object) ([]*object.Object, error) {
	if cache := cluster.ListCache(); cache != nil {
		return cache.Live(ctx, objects, object.ManagedByLabel+"="+object.ManagedByHelm)
	}
	return cluster.Live(ctx, objects)
}

// duringHooks reports whether one of the Jobs or Pods that follow a revision's objects was running at a time.
// managedFields have whole seconds.
func duringHooks(release *helm.Release, at time.Time) bool {
	return slices.ContainsFunc(release.Hooks, func(hook *helm.Hook) bool {
		start, end := hook.LastRun.StartedAt.Time, hook.LastRun.CompletedAt.Time
		return canChangeObjects(hook) && !at.Before(start.Truncate(time.Second)) && !at.After(end)
	})
}

func runsAProgram(hook *helm.Hook) bool { return hook.Kind == "Job" || hook.Kind == object.Pod }

func canChangeObjects(hook *helm.Hook) bool {
	return runsAProgram(hook) &&
		slices.ContainsFunc(hook.Events, func(event helm.HookEvent) bool {
			return event == helm.HookPostInstall || event == helm.HookPostUpgrade || event == helm.HookPostRollback
		})
}

// upgradeWithSameInputs returns the objects that an upgrade of the deployed revision would write, as far as
// that can be known. Charts leave a field to a controller by setting it on install only, or by looking it up.
// Many refuse to be upgraded without further values; then there are none, and every difference is drift.
func (r *Release) upgradeWithSameInputs(
	ctx context.Context,
	env *engine.Env,
	deployed *revision,
) map[object.Ref]*object.Object {
	render := func(revision int, isInstall bool) map[object.Ref]*object.Object {
		options := renderOptions{revision: revision, isInstall: isInstall, values: deployed.release.Config}
		if r.chart == nil {
			options.stored = deployed.release.Chart
		} else if deployed.stamp != nil && deployed.stamp.ReusedDefaults {
			options.defaults = deployed.release.Chart.Values
		}
		rendered, err := r.render(progress.Muted(ctx), env, options)
		if err != nil {
			return nil
		}
		return object.ByRef(rendered.objects)
	}
	upgrade := render(deployed.release.Version+1, false)
	whole := deployed.stamp != nil && deployed.stamp.PostRenderer == "" && deployed.stamp.Patches == "" &&
		deployed.stamp.Mirrors == env.Mirrors.Digest() && len(deployed.release.Chart.Metadata.Dependencies) == 0
	if r.chart == nil && !whole {
		// status has no patches, post-renderer or subcharts, so it trusts the stored chart only for the objects that it
		// reproduces.
		again := render(deployed.release.Version, deployed.wasInstall())
		for ref, obj := range object.ByRef(deployed.objects) {
			if !reflect.DeepEqual(again[ref], obj) {
				delete(upgrade, ref)
			}
		}
	}
	return upgrade
}
