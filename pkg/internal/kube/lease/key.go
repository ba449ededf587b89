package lease

import (
	"context"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Key names the Lease of a component, or of a file.
type Key struct {
	Namespace string
	// Name is such as "release.web".
	Name string
}

func (k Key) objectName() string { return kube.FieldManager + "." + k.Name }

// Acquire waits for the Lease. The result is nil if the namespace is gone, and, after a warning, without the
// permission.
func (k Key) Acquire(ctx context.Context, cluster *kube.Cluster, onLost func(error)) (*Lease, error) {
	held, _, err := Acquire(ctx,
		Request{Client: cluster.Typed.CoordinationV1().Leases(k.Namespace), Name: k.objectName(), OnLost: onLost})
	switch {
	case isNamespaceGone(err):
		return nil, nil
	case apierrors.IsForbidden(err):
		progress.Warn(ctx, "going on without a lock against other runs, for lack of permission for Leases in namespace %s",
			k.Namespace)
		return nil, nil
	default:
		return held, err
	}
}

// IsHeld reports whether a run is seen to hold the Lease and to renew it.
func (k Key) IsHeld(ctx context.Context, cluster *kube.Cluster) bool {
	found, err := cluster.Typed.CoordinationV1().Leases(k.Namespace).Get(ctx, k.objectName(), metav1.GetOptions{})
	return err == nil && HolderOf(found) != "" && !HasExpired(found)
}

// ClearIfDead deletes the Lease of a run that was killed after its last change, which no later run
// would need to take over. It is a courtesy, so whatever goes wrong leaves the Lease as it is.
func (k Key) ClearIfDead(ctx context.Context, cluster *kube.Cluster) {
	found, err := cluster.ListMetadata(ctx, coordinationv1.SchemeGroupVersion.WithResource("leases"), k.Namespace,
		object.FormatKey)
	if err != nil ||
		!slices.ContainsFunc(found.Items, func(item metav1.PartialObjectMetadata) bool {
			return item.Name == k.objectName()
		}) {
		return
	}
	client := cluster.Typed.CoordinationV1().Leases(k.Namespace)
	_ = observe(ctx, client, k.objectName(), func(current *coordinationv1.Lease, silent, renewed bool) bool {
		if silent {
			_ = client.Delete(ctx, current.Name, *metav1.NewRVDeletionPrecondition(current.ResourceVersion))
		}
		return current == nil || silent || renewed || HolderOf(current) == ""
	})
}
