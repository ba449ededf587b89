package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Find returns a step for each Helm release in a namespace, or in all for "".
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	store, err := helm.NewStore(cluster, namespace)
	if err != nil {
		return nil, err
	}
	entries, err := store.Current(ctx)
	newest := map[[2]string]helm.Status{}
	for _, at := range entries {
		newest[[2]string{at.Ref.Namespace, at.Release}] = at.Status
	}
	var steps []spec.Step
	for key, status := range newest {
		if status != helm.StatusUninstalled {
			steps = append(steps, spec.Step{Name: key[1], Release: &spec.Release{Namespace: key[0], Name: key[1]}})
		}
	}
	slices.SortFunc(steps, func(a, b spec.Step) int {
		return cmp.Or(cmp.Compare(a.Release.Namespace, b.Release.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return steps, err
}

// Status implements engine.Component.
func (r *Release) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	r, h, err := r.withHistory(progress.Muted(ctx), env)
	if err != nil {
		return nil, err
	}
	status, latest := &engine.Status{State: stateOf(h)}, h.latest()
	if latest == nil {
		return status, nil
	}
	status.Version, status.Outputs = latest.release.Chart.Metadata.Version, outputs(env, h, latest)
	status.Underway = map[helm.Status]report.State{
		helm.StatusPendingInstall: report.Installing, helm.StatusPendingUpgrade: report.Upgrading,
		helm.StatusPendingRollback: report.Upgrading, helm.StatusUninstalling: report.Removing,
	}[latest.status()]
	status.IsOthersAttempt = h.awaitHelm(env) != nil
	live, err := r.inspect(ctx, env, h, status)
	if err != nil {
		return nil, err
	}
	status.Objects, status.Rows.Objects = r.awaited(live), live
	if isFluxs, err := r.reportFlux(ctx, env, h, status); isFluxs || err != nil {
		return status, err
	}
	return status, r.reportTests(ctx, env, latest, status)
}

// inspect adds the drift and the problems to status, and returns the live objects.
func (r *Release) inspect(
	ctx context.Context,
	env *engine.Env,
	h *history,
	status *engine.Status,
) ([]*object.Object, error) {
	latest := h.latest()
	if status.State == report.Broken {
		status.Problems = []report.Problem{{
			Object: "release/" + r.spec.Name, Namespace: r.spec.Namespace, Reason: string(latest.status()),
			Message: fmt.Sprintf("revision %d: %s", latest.release.Version, latest.release.Info.Description),
		}}
		live, err := env.Cluster.Existing(ctx, append(refsOf(h.lineage), r.failedHooks(ctx, env, latest)...))
		status.Problems = append(
			status.Problems,
			env.Waiter.Problems(ctx, slices.DeleteFunc(slices.Clone(live), func(obj *object.Object) bool {
				return r.spec.WaitForJobs || object.KindOf(obj) != object.Job
			}))...)
		return live, err
	}

	apis, err := env.Cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	var served, unserved []*object.Object
	for _, obj := range latest.objects {
		if _, found := apis.Find(obj.GroupVersionKind()); found {
			served = append(served, obj)
		} else {
			progress.Warn(ctx, "%s is stored as %s, which the cluster does not serve", object.RefOf(obj), obj.GetAPIVersion())
			unserved = append(unserved, obj)
		}
	}
	_, edits, err := r.drift(ctx, env, h, served)
	if err != nil {
		return nil, err
	}
	live, err := env.Cluster.Existing(ctx, object.RefsOf(unserved))
	for _, edit := range edits {
		if edit.Live != nil {
			live = append(live, edit.Live)
		}
	}
	found := object.ByRef(live)
	for _, obj := range latest.objects {
		if ref := object.RefOf(obj); found[ref] == nil && !object.RunsOnce(obj) {
			status.Problems = append(status.Problems, ref.Missing())
		}
	}
	if status.Drift = apply.Changes(edits); len(status.Drift)+len(status.Problems) > 0 {
		status.State = report.Drifted
	}
	return live, err
}

// failedHooks names the objects of the hooks that did not succeed.
func (r *Release) failedHooks(ctx context.Context, env *engine.Env, of *revision) []object.Ref {
	var refs []object.Ref
	for _, hook := range of.release.Hooks {
		if phase := hook.LastRun.Phase; phase == helm.HookPhaseFailed || phase == helm.HookPhaseRunning {
			objects, _ := r.hookObjects(ctx, env, hook)
			refs = append(refs, object.RefsOf(objects)...)
		}
	}
	return refs
}
