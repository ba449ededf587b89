package manifests

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
)

// markNamespaces notes on each namespace that the step creates that it did, so that its file can delete it once it is
// empty.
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

// OriginOf returns how an object came to be in the inventory of a step.
func OriginOf(owner string, inventory *staged.Inventory, live *object.Object) remove.Origin {
	if object.KindOf(live) != object.Namespace || inventory.RecordsOriginOf(object.RefOf(live)) {
		return inventory.OriginOf(live)
	}
	if sameFile(live.GetAnnotations()[engine.CreatedBy], owner) {
		return remove.Created
	}
	return remove.AdoptedWhole
}
