package terraform

import (
	"context"
	"fmt"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
)

// preflight fails, before anything is written, for a pod that could not start or could not use the state.
// A run that is under way has got past both.
func (r *run) preflight(ctx context.Context, env *engine.Env, before stored, usesState bool) error {
	if r.launch.Local || before.lock.Holder != "" && !before.lock.Silent {
		return nil
	}
	if err := runner.RefuseLegacyState(before.file, r.names.namespace, r.names.state()); err != nil && usesState {
		return err
	}
	if env.Mode == engine.PreviewLater { // an earlier step may create it
		return nil
	}
	missing, err := r.missingReference(ctx, env.Cluster)
	if missing == nil {
		return err
	}
	if missing.Namespace == "" {
		return fmt.Errorf("the pod needs %s, which does not exist", missing)
	}
	return fmt.Errorf("the pod needs %s, which does not exist in the namespace %s", missing, missing.Namespace)
}

// missingReference returns an object that the pod refers to and that does not exist, or nil. Kubernetes would wait for
// it for ever. One that the user may not read is taken to exist.
func (r *run) missingReference(ctx context.Context, cluster *kube.Cluster) (*object.Ref, error) {
	var refs []object.Ref
	for _, name := range r.launch.EnvFromSecret {
		refs = append(refs, r.names.ref("", "Secret", name))
	}
	if name := r.launch.ServiceAccount; name != "" {
		refs = append(refs, r.names.ref("", "ServiceAccount", name))
	}
	if name := r.launch.PriorityClassName; name != "" {
		refs = append(refs, object.Ref{Group: schedulingv1.GroupName, Kind: "PriorityClass", Name: name})
	}
	for _, ref := range refs {
		if live, err := cluster.Get(ctx, ref); err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		} else if err == nil && live == nil {
			return &ref, nil
		}
	}
	return nil, nil
}
