package release

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/diagnose"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// showLogs prints the logs of a hook's Jobs and Pods. The step's time may be up, and its result stands without them.
func showLogs(env *engine.Env, objects []*object.Object) {
	ctx, cancel := env.FreshTimeout()
	defer cancel()
	for _, obj := range slices.DeleteFunc(slices.Clone(objects),
		func(obj *object.Object) bool { return !object.RunsOnce(obj) }) {
		if err := showLogsOf(ctx, env, obj); err != nil && ctx.Err() == nil {
			progress.Warn(ctx, "reading the log of the hook %s: %v", object.RefOf(obj), err)
		}
	}
}

func showLogsOf(ctx context.Context, env *engine.Env, obj *object.Object) (err error) {
	pods := []*object.Object{obj}
	if object.KindOf(obj) == object.Job {
		if pods, err = selectedBy(ctx, env, obj, object.Pod); err != nil {
			return err
		}
	}
	for _, pod := range pods {
		for _, container := range object.As[corev1.Pod](pod).Spec.Containers {
			log, err := diagnose.WholeLog(ctx, env.Cluster, pod, container.Name)
			if err != nil {
				return err
			}
			progress.Note(ctx, "log of %s, container %s:\n%s", object.RefOf(pod), container.Name, log)
		}
	}
	return nil
}
