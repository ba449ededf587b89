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
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// errUnserved is for a CRD whose resources may well be stored, and cannot be listed.
var errUnserved = errors.New("it serves no version, so its resources cannot be seen")

// errNoAnswer is for a kind whose conversion webhook or aggregated server is down. That must not hold up every
// deletion.
var errNoAnswer = errors.New("some of what it holds cannot be listed")

// lister lists the metadata of objects of every kind, once for each namespace that a removal asks about.
type lister struct {
	cluster *kube.Cluster
	// listed is by namespace, with "" for the whole cluster.
	listed map[string]*listing
	uids   map[types.UID]bool
}

type listing struct {
	objects []*object.Object
	byOwner map[types.UID][]*object.Object
	// unseen is why some kind is missing: the user may not list it, or errNoAnswer.
	unseen error
}

// exists reports whether an object has been listed.
func (c *lister) exists(uid types.UID) bool { return c.uids[uid] }

// dependentsOf returns the objects that name obj as an owner, as far as the user may see them.
func (c *lister) dependentsOf(ctx context.Context, obj *object.Object) ([]*object.Object, error) {
	found, err := c.everything(ctx, obj.GetNamespace())
	if err != nil {
		return nil, err
	}
	return found.byOwner[obj.GetUID()], nil
}

// contentOf returns what is in a namespace, or of a CRD's kind. With a refusal, it still returns what the user may see.
func (c *lister) contentOf(ctx context.Context, container *object.Object) ([]*object.Object, error) {
	if object.KindOf(container) == object.Namespace {
		found, err := c.everything(ctx, container.GetName())
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(slices.Clone(found.objects), func(obj *object.Object) bool {
			return obj.GetNamespace() != container.GetName()
		}), found.unseen
	}
	if container.Object["spec"] == nil {
		whole, err := c.cluster.Get(ctx, object.RefOf(container))
		if whole == nil {
			return nil, err
		}
		container = whole
	}
	served := kube.DefinedBy([]*object.Object{container})
	if len(served) == 0 {
		return nil, errUnserved
	}
	return c.list(ctx, served[0], metav1.NamespaceAll)
}

func (c *lister) everything(ctx context.Context, namespace string) (*listing, error) {
	if c.listed == nil {
		c.listed, c.uids = map[string]*listing{}, map[types.UID]bool{}
		// Whoever made a dependent may have brought its kind too.
		c.cluster.ForgetAPIs()
	}
	if whole := c.listed[metav1.NamespaceAll]; whole != nil && whole.unseen == nil {
		return whole, nil
	}
	if found := c.listed[namespace]; found != nil {
		return found, nil
	}
	apis, err := c.cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	resources := slices.DeleteFunc(apis.Deletable(), func(resource kube.Resource) bool {
		return resource.Kind == "Event" || (namespace != metav1.NamespaceAll && !resource.Namespaced)
	})
	type result struct {
		objects []*object.Object
		err     error
	}
	results, _ := parallel.Map(resources, func(resource kube.Resource) (result, error) {
		objects, err := c.list(ctx, resource, namespace)
		return result{objects, err}, nil
	})
	found := &listing{byOwner: map[types.UID][]*object.Object{}}
	for _, result := range results {
		if apierrors.IsForbidden(result.err) || errors.Is(result.err, errNoAnswer) {
			found.unseen = result.err
		} else if result.err != nil {
			return nil, result.err
		}
		for _, obj := range result.objects {
			found.objects, c.uids[obj.GetUID()] = append(found.objects, obj), true
			for _, owner := range obj.GetOwnerReferences() {
				found.byOwner[owner.UID] = append(found.byOwner[owner.UID], obj)
			}
			// The token controller deletes these with their ServiceAccount.
			if account := types.UID(obj.GetAnnotations()[corev1.ServiceAccountUIDKey]); account != "" {
				found.byOwner[account] = append(found.byOwner[account], obj)
			}
		}
	}
	c.listed[namespace] = found
	return found, nil
}

// list returns objects that have only their metadata. The server's warnings about old kinds would be noise here.
func (c *lister) list(ctx context.Context, resource kube.Resource, namespace string) ([]*object.Object, error) {
	client := c.cluster.Metadata.Resource(resource.GroupVersionResource).Namespace(namespace)
	var objects []*object.Object
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := client.List(retry.Briefly(progress.Muted(ctx)), options)
		switch {
		case apierrors.IsNotFound(err), apierrors.IsMethodNotSupported(err):
			return nil, nil
		case apierrors.IsServiceUnavailable(err),
			apierrors.IsTooManyRequests(err),
			err != nil && strings.Contains(err.Error(), "conversion webhook"):
			return nil, fmt.Errorf("%w: %s: %w", errNoAnswer, resource.GroupResource(), err)
		case err != nil:
			return nil, err
		}
		for _, item := range page.Items {
			for i := range item.ManagedFields {
				item.ManagedFields[i].FieldsV1 = nil // They are most of an object's metadata.
			}
			item.SetGroupVersionKind(resource.GroupVersion().WithKind(resource.Kind))
			objects = append(objects, object.From(&item))
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return objects, nil
		}
	}
}

const pageSize = 2000
