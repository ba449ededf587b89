package release

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	helm "helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/ready"
)

// operation is one of Helm's three ways to put a revision in place.
type operation struct {
	name          string
	pending       helm.Status
	before, after helm.HookEvent
}

func installing() operation {
	return operation{"Install", helm.StatusPendingInstall, helm.HookPreInstall, helm.HookPostInstall}
}

func upgrading() operation {
	return operation{"Upgrade", helm.StatusPendingUpgrade, helm.HookPreUpgrade, helm.HookPostUpgrade}
}

func rollingBack() operation {
	return operation{"Rollback", helm.StatusPendingRollback, helm.HookPreRollback, helm.HookPostRollback}
}

// rollout takes the cluster from the objects of some revisions to those of another.
type rollout struct {
	*Release

	env       *engine.Env
	history   *history
	operation operation
	target    *revision
	// replaces holds the revisions whose objects may be in the cluster.
	replaces []*revision
	// spared, if set, names the objects that must stay although the target lacks them.
	spared func(object.Ref) bool

	// observe sets these.
	edits   []*apply.Edit
	pruning *deletion
}

// observe reads the live objects, and works out the writes and the deletions.
func (o *rollout) observe(ctx context.Context) (err error) {
	method := apply.Merge
	if o.spec.ForceUpdate {
		method = apply.Replace
	}
	if o.edits, err = o.writer(o.env).Edits(ctx, o.target.objects, method); err != nil {
		return err
	}
	previous := lastApplied(o.replaces)
	for _, edit := range o.edits {
		o.env.Secrets.AddSecrets(edit.Live)
		ref := object.RefOf(edit.Desired)
		if last := previous[ref]; last != nil && !reflect.DeepEqual(last.Object, edit.Desired.Object) {
			edit.Previous = last
		}
		delete(previous, ref)
	}
	var dropped []object.Ref
	for _, ref := range refsOf(o.replaces) {
		if previous[ref] != nil && (o.spared == nil || !o.spared(ref)) {
			dropped = append(dropped, ref)
		}
	}
	o.pruning, err = o.planDeletion(ctx, o.env, o.history, dropped, true)
	return err
}

// lastApplied returns each object with every field that any of the revisions gave it.
// Helm forgets failed revisions, and so leaves their objects and fields behind.
func lastApplied(revisions []*revision) map[object.Ref]*object.Object {
	applied := map[object.Ref]*object.Object{}
	for _, found := range revisions {
		for ref, obj := range object.ByRef(found.objects) {
			if earlier := applied[ref]; earlier != nil {
				obj = apply.Overlay(earlier, obj)
			}
			applied[ref] = obj
		}
	}
	return applied
}

// refsOf names each object of the revisions once, in order.
func refsOf(revisions []*revision) []object.Ref {
	var refs []object.Ref
	seen := map[object.Ref]bool{}
	for _, found := range revisions {
		for _, ref := range object.RefsOf(found.objects) {
			if !seen[ref] {
				seen[ref], refs = true, append(refs, ref)
			}
		}
	}
	return refs
}

// write stores the target as pending, puts it in place, and stores it as deployed. stale says that the cluster has changed since observe.
func (o *rollout) write(ctx context.Context, stale bool) error {
	record := o.target.record
	if err := o.history.store.helm(ctx).Create(record); err != nil {
		return fmt.Errorf("recording revision %d: %w", record.Version, err)
	}
	if err := o.runHooks(ctx, o.env, record, o.operation.before); err != nil {
		return err
	}
	if stale || o.hasHooks(record, o.operation.before) {
		if err := o.observe(ctx); err != nil {
			return err
		}
	}
	if err := o.writer(o.env).Apply(ctx, o.edits); err != nil {
		return withValidationHint(err)
	}
	if err := o.pruning.Execute(ctx, false); err != nil {
		return err
	}
	objects, err := o.restartPods(ctx)
	if err == nil && o.waits(o.env) {
		err = o.env.Waiter.Ready(ctx, o.awaited(objects))
	}
	if err == nil {
		err = o.runHooks(ctx, o.env, record, o.operation.after)
	}
	if err == nil {
		err = o.history.supersede(ctx)
	}
	return err
}

// restartPods deletes, if asked to, the pods of the workloads that were there before. It returns the objects as they are then.
func (o *rollout) restartPods(ctx context.Context) ([]*object.Object, error) {
	objects := apply.Results(o.edits)
	if !o.spec.RecreatePods {
		return objects, nil
	}
	pods, err := o.podsOfOldWorkloads(ctx, nil)
	if err != nil {
		return nil, err
	}
	removal, err := o.env.Guard().Plan(ctx, pods)
	if err == nil {
		err = removal.Execute(ctx, o.waits(o.env))
	}
	if err == nil && o.waits(o.env) {
		o.awaitSuccessors(ctx, pods)
		err = o.awaitNewPods(ctx)
	}
	if err != nil {
		return nil, err
	}
	return o.env.Cluster.Existing(ctx, object.RefsOf(objects))
}

// awaitSuccessors gives the controllers a moment to replace the deleted pods.
// Where none comes, as after scaling down, the workload's own status has caught up by then.
func (o *rollout) awaitSuccessors(ctx context.Context, deleted []*object.Object) {
	const moment = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, moment)
	defer cancel()
	for _, pod := range deleted {
		owner := metav1.GetControllerOf(pod)
		if owner == nil {
			continue
		}
		_ = o.env.Cluster.Watch(ctx, pod.GroupVersionKind(), pod.GetNamespace(), metav1.ListOptions{}, func(pods []*object.Object) bool {
			return slices.ContainsFunc(pods, func(other *object.Object) bool {
				controller := metav1.GetControllerOf(other)
				return controller != nil && controller.UID == owner.UID && other.GetDeletionTimestamp() == nil
			})
		})
	}
}

// awaitNewPods looks at the pods themselves: a workload's status may still count the deleted ones as ready.
func (o *rollout) awaitNewPods(ctx context.Context) error {
	pods, err := o.podsOfOldWorkloads(ctx, o.env.Waiter.Exempt)
	if err != nil {
		return err
	}
	goals := make([]await.Goal, len(pods))
	for i, pod := range pods {
		goals[i] = await.Goal{Object: pod, Rule: func(live *object.Object) ready.Verdict {
			if live == nil || live.GetDeletionTimestamp() != nil {
				return ready.Verdict{Ready: true} // The rollout has replaced it again.
			}
			return ready.Judge(live)
		}}
	}
	return o.env.Waiter.Until(ctx, goals...)
}

func (o *rollout) podsOfOldWorkloads(ctx context.Context, except func(object.Ref) bool) (pods []*object.Object, err error) {
	for _, edit := range o.edits {
		if edit.Live == nil || edit.Live.GroupVersionKind().Group != "apps" || (except != nil && except(object.RefOf(edit.Live))) {
			continue
		}
		found, err := selectedBy(ctx, o.env, edit.Live, object.Pod)
		if err != nil {
			return nil, err
		}
		pods = append(pods, found...)
	}
	return pods, nil
}

// selectedBy returns the objects of a core kind that a workload's selector matches.
func selectedBy(ctx context.Context, env *engine.Env, workload *object.Object, kind string) ([]*object.Object, error) {
	typed := object.As[struct {
		Spec struct {
			Selector *metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}](workload)
	selector, err := metav1.LabelSelectorAsSelector(typed.Spec.Selector)
	if err != nil || selector.String() == "" {
		return nil, err
	}
	return env.Cluster.List(ctx, schema.GroupVersionKind{Version: "v1", Kind: kind}, workload.GetNamespace(), metav1.ListOptions{LabelSelector: selector.String()})
}

func withValidationHint(err error) error {
	if apply.IsUnknownField(err) {
		return fmt.Errorf("%w\nFix the chart or its values, or use --disable-openapi-validation to have such fields dropped", err)
	}
	return err
}
