package release

import (
	"context"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// missingNamespace returns the namespace to create, or nil.
func (r *Release) missingNamespace(ctx context.Context, env *engine.Env) (*object.Object, error) {
	namespace, err := env.MissingNamespace(ctx, r.spec.Namespace)
	switch {
	case namespace == nil:
		return nil, err
	case r.spec.CreateNamespace:
		return r.decorateNew(namespace), nil
	case env.Mode == engine.PreviewLater:
		return nil, nil
	default:
		return nil, fmt.Errorf("the namespace %s does not exist; use %s", r.spec.Namespace,
			settings.Enabled(ctx, "createNamespace"))
	}
}

// decorate gives the namespace the labels and annotations that it must have.
func (r *Release) decorate(namespace *object.Object) *object.Object {
	if labels := with(namespace.GetLabels(), r.spec.NamespaceLabels); len(labels) > 0 {
		namespace.SetLabels(labels)
	}
	if annotations := with(namespace.GetAnnotations(), r.spec.NamespaceAnnotations); len(annotations) > 0 {
		namespace.SetAnnotations(annotations)
	}
	return namespace
}

// decorateNew is decorate for a namespace that the release creates. Policies select it by the label that Helm adds.
func (r *Release) decorateNew(namespace *object.Object) *object.Object {
	object.Label(namespace, "name", namespace.GetName())
	return r.decorate(namespace)
}
