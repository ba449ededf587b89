package remove

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// cascade works out what deletions would take along: a namespace's content, a CRD's resources, and dependents by owner
// reference.
type cascade struct {
	Guard
	Neighbours
	*lister
	removal *Removal
	stays   sets.Set[object.Ref]
	// going holds the objects that are meant to be deleted.
	going sets.Set[types.UID]
	// lost gathers what the object that is being judged takes along only because data may be lost.
	lost []*object.Object
}

// InstalledIn ends the reason for keeping a namespace that another component lives in.
const InstalledIn = " is installed in it"

// IsKeptForContent reports whether a namespace, by the reason for keeping it, could go once it is empty.
func IsKeptForContent(reason string) bool {
	return strings.HasPrefix(reason, "it holds ") || strings.HasSuffix(reason, InstalledIn)
}

// spareCascades keeps each object whose deletion would lose another that is not meant to go.
func (g Guard) spareCascades(ctx context.Context, removal *Removal) (err error) {
	c := &cascade{
		Guard:   g,
		removal: removal,
		stays:   sets.New(g.Stays...).Insert(g.Besides...),
		lister:  &lister{cluster: g.Writer.Waiter.Cluster},
	}
	if !slices.ContainsFunc(removal.Objects, c.canCascade) {
		return nil
	}
	if g.Others != nil {
		if c.Neighbours, err = g.Others.Neighbours(ctx, g.Owner); err != nil {
			return err
		}
	}
	// An object that is kept can be the reason to keep one that was judged before it.
	for again := true; again; {
		again, c.going = false, sets.New[types.UID]()
		for _, obj := range removal.Objects {
			c.going.Insert(obj.GetUID())
		}
		var going []*object.Object
		removal.lost = nil
		for _, obj := range removal.Objects {
			c.lost = nil
			reason, err := c.reasonToKeep(ctx, obj, sets.New[types.UID]())
			if err != nil {
				return fmt.Errorf("checking what would be deleted with %s: %w", object.RefOf(obj), err)
			}
			if reason == "" {
				going, removal.lost = append(going, obj), append(removal.lost, c.lost...)
				continue
			}
			again = true
			c.going.Delete(obj.GetUID())
			removal.keep(obj, reason)
		}
		removal.Objects = going
	}
	return nil
}

func (c *cascade) canCascade(obj *object.Object) bool {
	return obj.GetDeletionTimestamp() == nil &&
		(!c.Temporary || object.KindOf(obj) == object.Namespace || object.KindOf(obj) == object.CRD)
}

// reasonToKeep returns why obj must stay for the sake of what it would take along, or "". seen ends cycles of owners.
func (c *cascade) reasonToKeep(ctx context.Context, obj *object.Object, seen sets.Set[types.UID]) (string, error) {
	if !c.canCascade(obj) || seen.Has(obj.GetUID()) {
		return "", nil
	}
	seen.Insert(obj.GetUID())
	if object.KindOf(obj) == object.Namespace || object.KindOf(obj) == object.CRD {
		if reason, err := c.reasonToKeepContent(ctx, obj, seen); reason != "" || err != nil {
			return reason, err
		}
	}
	dependents, err := c.dependentsOf(ctx, obj)
	if err != nil {
		return "", err
	}
	for _, dependent := range dependents {
		// The garbage collector waits until all of an object's owners are gone.
		if c.isLeaving(dependent) ||
			slices.ContainsFunc(dependent.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
				return !c.going.Has(owner.UID) && !seen.Has(owner.UID) && c.exists(owner.UID)
			}) {
			continue
		}
		name := object.RefOf(dependent).String()
		if why := c.mustStay(dependent); why != "" {
			return fmt.Sprintf("%s would be deleted with it, and %s", name, why), nil
		}
		// A Pod's own claim is an ephemeral volume.
		if c.Pruning && HoldsData(dependent) && object.KindOf(obj) != object.Pod {
			if !c.AllowDataLoss {
				return name + " would be deleted with it" + override, nil
			}
			c.lost = append(c.lost, dependent)
		}
		reason, err := c.reasonToKeep(ctx, dependent, seen)
		if reason != "" && strings.HasPrefix(reason, "it ") {
			reason = fmt.Sprintf("%s would be deleted with it, and %s", name, reason)
		}
		if reason != "" || err != nil {
			return reason, err
		}
	}
	return "", nil
}

// reasonToKeepContent is reasonToKeep for what is in a namespace, or of a CRD's kind.
func (c *cascade) reasonToKeepContent(
	ctx context.Context,
	container *object.Object,
	seen sets.Set[types.UID],
) (string, error) {
	if why := c.othersReason(container); why != "" && object.KindOf(container) == object.Namespace {
		return why, nil
	}
	content, unseen := c.contentOf(ctx, container)
	forbidden := apierrors.IsForbidden(unseen)
	if errors.Is(unseen, errUnserved) || errors.Is(unseen, errNoAnswer) {
		return unseen.Error(), nil
	} else if unseen != nil && !forbidden {
		return "", unseen
	}
	var others []string
	for _, obj := range slices.DeleteFunc(slices.Clone(content), c.isLeaving) {
		if why := c.mustStay(obj); why != "" {
			return fmt.Sprintf("it holds %s, and %s", object.RefOf(obj), why), nil
		}
		if c.AllowDataLoss {
			if reason, err := c.reasonToKeep(ctx, obj, seen); reason != "" || err != nil {
				return reason, err
			}
		}
		if follows, err := c.followsItsOwner(ctx, obj, container); err != nil {
			return "", err
		} else if !follows && !c.isDisposable(obj) {
			others = append(others, object.RefOf(obj).String())
			// The run's own hooks leave such objects behind after it has made its plan.
			if obj.GetAnnotations()["helm.sh/hook"] == "" || HoldsData(obj) {
				c.lost = append(c.lost, obj)
			}
		}
	}
	switch {
	case c.AllowDataLoss:
		return "", nil
	case forbidden:
		return "you may not see what it holds" + override, nil
	case len(others) == 0:
		return "", nil
	case len(others) == 1:
		return "it holds " + others[0] + override, nil
	default:
		return fmt.Sprintf("it holds %s and %d more%s", others[0], len(others)-1, override), nil
	}
}

func (c *cascade) isLeaving(obj *object.Object) bool {
	return c.going.Has(obj.GetUID()) || obj.GetDeletionTimestamp() != nil || (c.IsGone != nil && c.IsGone(obj))
}

// mustStay returns why an object must not be lost even with --allow-data-loss, or "".
func (c *cascade) mustStay(obj *object.Object) string {
	// Controllers copy annotations to these from their templates.
	isReplica := metav1.GetControllerOf(obj) != nil &&
		slices.Contains([]string{object.Pod, object.Job, "ReplicaSet.apps", "ControllerRevision.apps"}, object.KindOf(obj))
	switch ref := object.RefOf(obj); {
	case c.removal.staying.Has(ref):
		return "that is kept"
	case c.stays.Has(ref):
		return "that stays"
	case isReplica:
		return ""
	case HasKeepPolicy(obj):
		return "that one's helm.sh/resource-policy is keep"
	default:
		return c.othersReason(obj)
	}
}

func (c *cascade) othersReason(obj *object.Object) string {
	if c.MustStay == nil {
		return ""
	}
	return c.MustStay(obj)
}

// followsItsOwner reports whether an object in a container has no say of its own, since its owner is judged too, or is
// gone.
func (c *cascade) followsItsOwner(ctx context.Context, obj, container *object.Object) (bool, error) {
	for _, owner := range obj.GetOwnerReferences() {
		if c.going.Has(owner.UID) {
			return true, nil
		}
		kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind)
		resource, err := c.cluster.Resource(ctx, kind.GroupKind().WithVersion(""))
		if err != nil {
			continue // Nor can the garbage collector tell.
		}
		if resource.Namespaced && object.KindOf(container) == object.Namespace {
			return true, nil
		}
		live, err := c.cluster.Get(ctx,
			object.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: obj.GetNamespace(), Name: owner.Name})
		if err != nil && !apierrors.IsForbidden(err) {
			return false, err
		}
		if err == nil && (live == nil || c.isLeaving(live)) {
			return true, nil
		}
	}
	return false, nil
}

// isDisposable reports whether an object is one that a cluster makes by itself, and that nobody would miss.
func (c *cascade) isDisposable(obj *object.Object) bool {
	kind, name := object.KindOf(obj), obj.GetName()
	if c.Disposable != nil && c.Disposable(kind, obj) {
		return true
	}
	switch kind {
	case "Lease.coordination.k8s.io":
		return true
	case "Endpoints":
		// The controller gives them no owner reference. Others are written under other names.
		return !slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return !isControlPlane(entry.Manager)
		})
	case object.ConfigMap:
		return slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"}, name)
	case "ServiceAccount":
		return slices.Contains([]string{"default", "builder", "deployer"}, name) // The last two are OpenShift's.
	case "RoleBinding.rbac.authorization.k8s.io":
		return slices.Contains([]string{"system:image-pullers", "system:image-builders", "system:deployers"}, name)
	case object.Secret:
		return obj.GetAnnotations()[corev1.ServiceAccountUIDKey] != ""
	default:
		return kind == object.CSV && obj.GetLabels()["olm.copiedFrom"] != ""
	}
}

func isControlPlane(manager string) bool {
	return manager == "kube-controller-manager" || manager == "k3s" || manager == "rke2"
}
