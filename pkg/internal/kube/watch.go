package kube

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Watch calls see with the matching objects, at once and after every change, until it returns true.
// A watch that closes or expires starts again.
func (c *Cluster) Watch(
	ctx context.Context, kind schema.GroupVersionKind, namespace string, selectors metav1.ListOptions,
	see func([]*object.Object) (done bool),
) error {
	client, err := c.Client(ctx, kind, namespace)
	if err != nil {
		return err
	}
	return runReflector(ctx, client, selectors, see, func(ctx context.Context) (*unstructured.UnstructuredList, error) {
		// Not with the reflector's options, which let the server answer from a cache that may be behind.
		found, err := client.List(ctx, selectors)
		if apierrors.IsNotFound(err) {
			return &unstructured.UnstructuredList{}, nil // A kind whose CRD has gone has no objects.
		}
		return found, err
	})
}

// WatchOne is Watch for one object, which is nil while it does not exist.
func (c *Cluster) WatchOne(
	ctx context.Context,
	kind schema.GroupVersionKind,
	namespace, name string,
	see func(*object.Object) (done bool),
) error {
	return c.Watch(ctx, kind, namespace, named(name), only(name, see))
}

// WatchSince is WatchOne, but begins with known and passes on every state after it.
// The server keeps only minutes of history. If known is older, the watch goes on from the present.
func (c *Cluster) WatchSince(ctx context.Context, known *object.Object, see func(*object.Object) (done bool)) error {
	client, err := c.Client(ctx, known.GroupVersionKind(), known.GetNamespace())
	if err != nil {
		return err
	}
	selectors, first := named(known.GetName()), &unstructured.UnstructuredList{Items: []object.Object{*known}}
	first.SetResourceVersion(known.GetResourceVersion())
	list := func(ctx context.Context) (*unstructured.UnstructuredList, error) {
		if found := first; found != nil {
			first = nil
			return found, nil
		}
		return client.List(ctx, selectors)
	}
	return runReflector(ctx, client, selectors, only(known.GetName(), see), list)
}

func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
}

// only picks an object out by its name, since some aggregated APIs ignore field selectors.
func only(name string, see func(*object.Object) bool) func([]*object.Object) bool {
	return func(objects []*object.Object) bool {
		if i := slices.IndexFunc(objects, func(obj *object.Object) bool { return obj.GetName() == name }); i >= 0 {
			return see(objects[i])
		}
		return see(nil)
	}
}
