package manifests

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// markNamespaces notes on each namespace that the step creates that it did, since only those may be deleted.
func markNamespaces(ctx context.Context, env *engine.Env, objects []*object.Object) error {
	for _, obj := range objects {
		if object.KindOf(obj) != object.Namespace {
			continue
		}
		live, err := env.Cluster.Get(ctx, object.RefOf(obj))
		if err != nil {
			return err
		}
		creator := env.Owner
		if live != nil {
			creator = live.GetAnnotations()[engine.CreatedBy]
		}
		if creator != "" {
			object.Annotate(obj, engine.CreatedBy, creator)
		}
	}
	return nil
}

func isBorrowedNamespace(env *engine.Env, live *object.Object) bool {
	return object.KindOf(live) == object.Namespace && !sameFile(live.GetAnnotations()[engine.CreatedBy], env.Owner)
}
