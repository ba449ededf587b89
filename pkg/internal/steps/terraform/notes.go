package terraform

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
)

// markPending notes a run on a configuration that is run as it is stored, and may be another program's.
func (r *run) markPending(ctx context.Context) error {
	if r.command == runner.Destroy {
		return r.note(ctx, map[string]string{pendingAnnotation: string(runner.Destroy)})
	}
	remembered := r.launch
	if r.launch.Local && !r.lastLaunch.isEmpty() { // one local run must not cost the pod its settings
		remembered = r.lastLaunch
	}
	return r.note(ctx, map[string]string{pendingAnnotation: "true", launchAnnotation: remembered.String()})
}

// forgetLaunch takes back the settings of an apply whose pod has never started, since they may be the reason.
// A new folder keeps its Secrets and its account, as it may not work with the earlier ones.
func (r *run) forgetLaunch(ctx context.Context) {
	if r.command != runner.Apply || ctx.Err() != nil {
		return
	}
	earlier := r.lastLaunch
	if r.bundle != nil {
		if earlier.Local || earlier.isEmpty() {
			return
		}
		earlier = r.launch
		earlier.Image = r.lastLaunch.Image
	}
	if err := r.note(ctx, map[string]string{launchAnnotation: earlier.String()}); err != nil {
		progress.Warn(ctx, "%v", err)
	}
}

// note sets annotations on the stored configuration.
func (r *run) note(ctx context.Context, annotations map[string]string) error {
	config, err := r.env.Cluster.Get(ctx, r.names.config())
	if err != nil || config == nil {
		return err
	}
	if annotations = merged(config.GetAnnotations(), annotations); maps.Equal(annotations, config.GetAnnotations()) {
		return nil
	}
	config.SetAnnotations(annotations)
	return update(ctx, r.env.Cluster, config)
}

// markApplied records on the stored configuration, which may be nil, that an apply of it has succeeded.
func markApplied(ctx context.Context, cluster *kube.Cluster, config *object.Object) error {
	if config == nil || config.GetAnnotations()[pendingAnnotation] == "" {
		return nil
	}
	unstructured.RemoveNestedField(config.Object, "metadata", "annotations", pendingAnnotation)
	return update(ctx, cluster, config)
}
