package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Client returns the client for a kind in a namespace, which a cluster-wide kind ignores.
func (c *Cluster) Client(
	ctx context.Context,
	kind schema.GroupVersionKind,
	namespace string,
) (dynamic.ResourceInterface, error) {
	resource, err := c.Resource(ctx, kind)
	if err != nil {
		return nil, err
	}
	if !resource.Namespaced {
		namespace = ""
	}
	return c.Dynamic.Resource(resource.GroupVersionResource).Namespace(namespace), nil
}

// IsAbsent reports whether err means that an object, or its whole kind, does not exist.
func IsAbsent(err error) bool {
	var unknown *UnknownKindError
	return apierrors.IsNotFound(err) || errors.As(err, &unknown)
}

// Get returns the object, or nil if it does not exist.
func (c *Cluster) Get(ctx context.Context, ref object.Ref) (*object.Object, error) {
	return c.get(ctx, ref, "")
}

func (c *Cluster) get(ctx context.Context, ref object.Ref, version string) (*object.Object, error) {
	client, err := c.Client(ctx, ref.GroupKind().WithVersion(version), ref.Namespace)
	var live *object.Object
	if err == nil {
		live, err = client.Get(ctx, ref.Name, metav1.GetOptions{})
	}
	switch {
	case err == nil:
		return live, nil
	case !IsAbsent(err):
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	default:
		return nil, nil
	}
}

// Existing returns those of the objects that exist.
func (c *Cluster) Existing(ctx context.Context, refs []object.Ref) ([]*object.Object, error) {
	queries := make([]query, len(refs))
	for i, ref := range refs {
		queries[i].Ref = ref
	}
	found, err := c.read(ctx, queries)
	return slices.DeleteFunc(found, func(obj *object.Object) bool { return obj == nil }), err
}

// Live returns the cluster's copy of each object, or nil in its place. The copy
// is in the same version if the cluster serves that.
func (c *Cluster) Live(ctx context.Context, objects []*object.Object) ([]*object.Object, error) {
	apis, err := c.APIs(ctx)
	if err != nil {
		return nil, err
	}
	queries := make([]query, len(objects))
	for i, obj := range objects {
		queries[i] = queryFor(apis, obj)
	}
	return c.read(ctx, queries)
}

func queryFor(apis *APIs, obj *object.Object) query {
	kind := obj.GroupVersionKind()
	if resource, served := apis.Find(kind); !served || resource.Expected {
		kind.Version = ""
	}
	return query{object.RefOf(obj), kind.Version}
}

// List returns the objects of a kind: none if the cluster does not serve it.
func (c *Cluster) List(
	ctx context.Context,
	kind schema.GroupVersionKind,
	namespace string,
	options metav1.ListOptions,
) ([]*object.Object, error) {
	client, err := c.Client(ctx, kind, namespace)
	var objects []*object.Object
	if err == nil {
		objects, _, err = list(ctx, client, options)
	}
	if IsAbsent(err) {
		return nil, nil
	}
	return objects, err
}

func list(
	ctx context.Context,
	client dynamic.ResourceInterface,
	options metav1.ListOptions,
) (objects []*object.Object, resourceVersion string, err error) {
	found, err := client.List(ctx, options)
	if err != nil {
		return nil, "", err
	}
	for i := range found.Items {
		objects = append(objects, &found.Items[i])
	}
	return objects, found.GetResourceVersion(), nil
}
