package remove

import (
	"context"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// The controller that fills an aggregated ClusterRole writes with server-side apply. If the role
// is deleted while the controller is at work on it, that write creates it again, with only its rules.

func isAggregated(obj *object.Object) bool {
	return object.KindOf(obj) == object.ClusterRole && obj.Object["aggregationRule"] != nil
}

func isNotAggregated(obj *object.Object) bool { return !isAggregated(obj) }

// IsRecreatedRole reports whether obj is a ClusterRole that nobody but that controller has ever written.
func IsRecreatedRole(obj *object.Object) bool {
	managers := obj.GetManagedFields()
	return object.KindOf(obj) == object.ClusterRole && !isAggregated(obj) &&
		len(managers) == 1 && managers[0].Manager == "clusterrole-aggregation-controller"
}

func (r *Removal) deleteRecreatedRoles(ctx context.Context, deleted []*object.Object) error {
	back, err := r.writer.Waiter.Cluster.Existing(ctx, object.RefsOf(deleted))
	if err != nil {
		return err
	}
	return parallel.Each(
		slices.DeleteFunc(back, func(obj *object.Object) bool { return !IsRecreatedRole(obj) }),
		func(obj *object.Object) error {
			_, err := r.delete(ctx, obj)
			return err
		},
	)
}
