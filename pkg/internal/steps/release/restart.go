package release

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// restarts lists, for a preview, the workloads whose pods restartPods deletes.
func (o *rollout) restarts() (changes []report.Change) {
	for _, edit := range o.edits {
		if o.spec.RecreatePods && isOldWorkload(edit) {
			change := object.RefOf(edit.Live).Change(report.Restarted)
			change.RestartsPods = true
			changes = append(changes, change)
		}
	}
	return changes
}

func isOldWorkload(edit *apply.Edit) bool {
	return edit.Live != nil && edit.Live.GroupVersionKind().Group == "apps"
}

// restartPods deletes, if asked to, the pods of the workloads that were there before. It returns the objects as they
// are then.
func (o *rollout) restartPods(ctx context.Context) ([]*object.Object, error) {
	objects := apply.Results(o.edits)
	if !o.spec.RecreatePods {
		return objects, nil
	}
	pods, err := o.podsOfOldWorkloads(ctx, nil)
	if err != nil {
		return nil, err
	}
	guard := o.env.Guard()
	guard.Temporary = true
	removal, err := guard.Plan(ctx, pods)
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
		_ = o.env.Cluster.Watch(
			ctx,
			pod.GroupVersionKind(),
			pod.GetNamespace(),
			metav1.ListOptions{},
			func(pods []*object.Object) bool {
				return slices.ContainsFunc(pods, func(other *object.Object) bool {
					controller := metav1.GetControllerOf(other)
					return controller != nil && controller.UID == owner.UID && other.GetDeletionTimestamp() == nil
				})
			},
		)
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

func (o *rollout) podsOfOldWorkloads(
	ctx context.Context,
	except func(object.Ref) bool,
) (pods []*object.Object, err error) {
	for _, edit := range o.edits {
		if !isOldWorkload(edit) || (except != nil && except(object.RefOf(edit.Live))) {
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
	return env.Cluster.List(ctx, schema.GroupVersionKind{Version: "v1", Kind: kind}, workload.GetNamespace(),
		metav1.ListOptions{LabelSelector: selector.String()})
}
