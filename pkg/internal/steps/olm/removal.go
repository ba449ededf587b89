package olm

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const (
	cleanupFinalizer = object.OLMGroup + "/csv-cleanup"
	// cleanupGrace is how long an olm-operator that looks healthy gets to clear its finalizer.
	cleanupGrace = 15 * time.Second
)

// PlanRemoval implements engine.Component.
func (o *OLM) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	found, err := inspect(ctx, env.Cluster)
	if err != nil {
		return nil, err
	}
	if found.foreign != nil {
		found.warnOfForeign(ctx)
		return &engine.Plan{State: report.Current, Action: report.Unchanged}, nil
	}
	left, err := findRemains(ctx, env.Cluster, found)
	if err != nil {
		return nil, err
	}
	// A namespace named operators proves nothing.
	if !found.inventory.Exists() &&
		!slices.ContainsFunc(left.doomed, func(obj *object.Object) bool { return object.KindOf(obj) != object.Namespace }) {
		return engine.Nothing(), nil
	}
	if operators := left.operators(); len(operators) > 0 && !env.Force && env.Mode != engine.PreviewLater {
		return nil, fmt.Errorf("operators are still installed: %s; uninstall them first, or --force would remove them too",
			strings.Join(operators, ", "))
	}
	guard := env.Guard()
	guard.Disposable = left.disposable
	removal, err := guard.Plan(ctx, left.doomed)
	if err != nil {
		return nil, err
	}
	if len(removal.Objects) == 0 && !found.inventory.Exists() {
		return engine.Nothing(), nil
	}
	return &engine.Plan{
		State:           report.Current,
		Action:          report.Removed,
		PreviousVersion: found.version,
		Changes:         removal.Changes(),
		Kept:            removal.Kept,
		Lock:            inventoryKey().Lock(),
		Execute: func(ctx context.Context) (report.Outputs, error) {
			return nil, dismantle(ctx, env, removal, found.inventory)
		},
	}, nil
}

// dismantle deletes in the one order that works: CSVs need olm-operator, and no namespace
// can go while the APIService has no server. The CRDs go last, so that a rerun finds the rest.
func dismantle(ctx context.Context, env *engine.Env, removal *remove.Removal, inventory *staged.Inventory) error {
	subscriptions, csvs := removal.Take(object.Subscription), removal.Take(object.CSV)
	namespaces, definitions := removal.Take(object.Namespace), removal.Take(object.CRD)

	// A rerun knows these by OLM's version, which only its CSV may tell.
	if err := removal.Take(networkPolicy).Execute(ctx, true); err != nil {
		return err
	}
	// A Subscription would bring its CSV back.
	if err := subscriptions.Execute(ctx, true); err != nil {
		return err
	}
	if err := removeCSVs(ctx, env, csvs); err != nil {
		return err
	}
	if err := removal.Execute(ctx, true); err != nil {
		return err
	}
	if err := removeStragglers(ctx, env); err != nil {
		return err
	}
	if err := namespaces.Execute(ctx, env.Wait); err != nil {
		return err
	}
	if err := definitions.Execute(ctx, env.Wait); err != nil {
		return err
	}
	return inventory.Delete(ctx, env.Cluster, inventoryKey())
}

// removeCSVs lets olm-operator clean up after each CSV. If it cannot, as after kubectl delete -f olm.yaml,
// its finalizer is taken off: the removal deletes what that would have.
func removeCSVs(ctx context.Context, env *engine.Env, csvs *remove.Removal) error {
	if err := csvs.Execute(ctx, false); err != nil || len(csvs.Objects) == 0 {
		return err
	}
	operator, err := env.Cluster.Existing(ctx, []object.Ref{operatorDeployment(), operatorBinding()})
	if err != nil {
		return err
	}
	if len(operator) == 2 && env.Waiter.AllReady(ctx, operator) {
		grace, cancel := context.WithTimeout(ctx, cleanupGrace)
		defer cancel()
		if err := env.Waiter.Gone(grace, csvs.Objects); err == nil || ctx.Err() != nil {
			return err
		}
	}
	if err := parallel.Each(csvs.Objects, func(csv *object.Object) error {
		return dropFinalizer(ctx, env.Cluster, csv)
	}); err != nil {
		return err
	}
	return env.Waiter.Gone(ctx, csvs.Objects)
}

func dropFinalizer(ctx context.Context, cluster *kube.Cluster, csv *object.Object) error {
	ref := object.RefOf(csv)
	live, err := cluster.Get(ctx, ref)
	if err != nil || live == nil || !slices.Contains(live.GetFinalizers(), cleanupFinalizer) {
		return err
	}
	progress.Note(ctx, "removing OLM's finalizer from %s, since olm-operator does not", ref)
	client, err := cluster.Client(ctx, live.GroupVersionKind(), ref.Namespace)
	if err != nil {
		return err
	}
	patch := fmt.Sprintf(
		`[{"op":"test","path":"/metadata/finalizers/%d","value":%q},{"op":"remove","path":"/metadata/finalizers/%[1]d"}]`,
		slices.Index(live.GetFinalizers(), cleanupFinalizer),
		cleanupFinalizer,
	)
	if _, err := client.Patch(ctx, ref.Name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{}); err != nil &&
		!kube.IsAbsent(err) {
		return fmt.Errorf("removing the finalizer of %s: %w", ref, err)
	}
	return nil
}

// removeStragglers deletes what has been made again between the plan and the end of OLM's controllers.
func removeStragglers(ctx context.Context, env *engine.Env) error {
	if env.Wait {
		pods, err := env.Cluster.List(ctx, corev1.SchemeGroupVersion.WithKind(object.Pod), Namespace,
			metav1.ListOptions{LabelSelector: "app in (olm-operator, catalog-operator)"})
		if err == nil {
			err = env.Waiter.Gone(ctx, pods)
		}
		if err != nil {
			return err
		}
	}
	generated, err := findGenerated(ctx, env.Cluster)
	if err != nil {
		return err
	}
	csvs, err := listAll(ctx, env.Cluster, object.NotCopied, object.CSV)
	if err != nil {
		return err
	}
	guard := env.Guard()
	guard.Temporary = true
	removal, err := guard.Plan(ctx, append(generated, csvs...))
	if err != nil {
		return err
	}
	if err := removeCSVs(ctx, env, removal.Take(object.CSV)); err != nil {
		return err
	}
	return removal.Execute(ctx, true)
}
