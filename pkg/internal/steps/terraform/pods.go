package terraform

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
)

// podsOf returns a workload's pods, oldest first.
func (r *run) podsOf(ctx context.Context, workload *object.Object) ([]*corev1.Pod, error) {
	pods, err := r.env.Cluster.List(ctx, corev1.SchemeGroupVersion.WithKind("Pod"), r.names.namespace, r.podSelector())
	return ownedBy(workload, pods), err
}

func ownedBy(workload *object.Object, all []*object.Object) []*corev1.Pod {
	var pods []*corev1.Pod
	for _, pod := range all {
		if pod.GetUID() == workload.GetUID() || metav1.IsControlledBy(pod, workload) {
			pods = append(pods, object.As[corev1.Pod](pod))
		}
	}
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return pods
}

func finished(workload *object.Object) bool {
	verdict := ready.Completed(workload)
	return verdict.Ready || verdict.Failed
}

// isOver is finished, also for a Job that goes on making pods in vain because its cluster knows no failure policy.
func isOver(workload *object.Object, pods []*corev1.Pod) bool {
	return finished(workload) || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		exit := runnerState(pod).Terminated
		return exit != nil && exit.ExitCode == runner.ExitFinal
	})
}

// runnerState passes over the sidecars that admission may have added.
func runnerState(pod *corev1.Pod) corev1.ContainerState {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == containerName {
			return status.State
		}
	}
	return corev1.ContainerState{}
}

func hasStarted(pod *corev1.Pod) bool {
	return runnerState(pod).Running != nil || runnerState(pod).Terminated != nil
}

func (r *run) podSelector() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: nameLabel + "=" + r.names.name}
}
