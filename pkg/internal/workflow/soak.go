package workflow

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// soak waits, and then fails each environment of a wave in which a step does not work, or has crashed meanwhile.
func (s *Session) soak(ctx context.Context, wave []*environment, many Many) {
	inParallel(ctx, wave, many.MaxParallel, func(ctx context.Context, one *environment) {
		var err error
		if one.beforeSoak, err = one.workflow.health(ctx); err != nil {
			one.end(report.ResultUnhealthy, fmt.Errorf("before the soak, %w", err))
		}
	})
	name := "wave " + strconv.Itoa(wave[0].Wave)
	s.Printer.Listen(progress.Event{Kind: progress.KindStarted, Step: name})
	s.Printer.Listen(progress.Event{
		Kind: progress.KindWaiting, Step: name, Message: fmt.Sprintf("the end of its soak of %s", many.Soak),
	})
	_ = retry.Pause(ctx, many.Soak) // After an interrupt the check fails, since the wave has not proved itself.
	s.Printer.Close()
	inParallel(ctx, wave, many.MaxParallel, func(ctx context.Context, one *environment) {
		if one.Result == report.ResultSucceeded {
			if err := one.workflow.checkHealth(ctx, one.beforeSoak); err != nil {
				one.end(report.ResultUnhealthy, fmt.Errorf("after the soak, %w", err))
			}
		}
		one.release()
	})
}

// health is how the steps that have been applied are doing. Drift is no failure to work.
type health struct {
	unready []report.Step
	// restarts holds, for each pod of the steps' workloads, how often its containers have been restarted.
	restarts map[podName]int32
}

type podName struct {
	name string
	uid  types.UID
}

func (w *Workflow) checkHealth(ctx context.Context, before health) error {
	now, err := w.health(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, result := range now.unready {
		names = append(names, result.Name)
	}
	if len(names) > 0 {
		w.session.Printer.Statuses(now.unready, false)
		return fmt.Errorf("these steps are not ready: %s", strings.Join(names, ", "))
	}
	for pod, count := range now.restarts {
		if count > before.restarts[pod] {
			names = append(names, pod.name)
		}
	}
	if slices.Sort(names); len(names) > 0 {
		return fmt.Errorf("these pods have been restarted: %s", strings.Join(names, ", "))
	}
	return nil
}

func (w *Workflow) health(ctx context.Context) (found health, err error) {
	w.runner.Cluster.DisableListCache()
	status := w.silently(engine.ShowStatus)
	status.runner.Cluster = w.runner.Cluster
	rows, err := status.Status(progress.Muted(ctx))
	if err != nil {
		return found, err
	}
	found.unready = slices.DeleteFunc(status.session.Report.Steps, func(result report.Step) bool {
		return skipped(result) || (!failed(result) && result.Ready)
	})
	selectors := map[string][]labels.Selector{}
	for _, query := range rows {
		for _, obj := range query.Objects {
			if obj.GroupVersionKind().Group != appsv1.GroupName {
				continue
			}
			// All workloads have their selector where a DaemonSet has.
			if selector, err := metav1.LabelSelectorAsSelector(object.As[appsv1.DaemonSet](obj).Spec.Selector); err == nil {
				selectors[obj.GetNamespace()] = append(selectors[obj.GetNamespace()], selector)
			}
		}
	}
	found.restarts, err = w.restartsOf(ctx, selectors)
	return found, err
}

// restartsOf counts the restarts of the pods that the selectors of each namespace match.
func (w *Workflow) restartsOf(ctx context.Context, selectors map[string][]labels.Selector) (map[podName]int32, error) {
	restarts := map[podName]int32{}
	for namespace, ofNamespace := range selectors {
		pods, err := w.runner.Cluster.Typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("listing the pods in namespace %s: %w", namespace, err)
		}
		for _, pod := range pods.Items {
			if slices.ContainsFunc(ofNamespace, func(one labels.Selector) bool { return one.Matches(labels.Set(pod.Labels)) }) {
				for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
					restarts[podName{namespace + "/" + pod.Name, pod.UID}] += container.RestartCount
				}
			}
		}
	}
	return restarts, nil
}
