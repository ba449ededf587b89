package kube

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Watch calls see with the matching objects, at once and after every change,
// until it returns true. A watch that closes or expires starts again from a list.
func (c *Cluster) Watch(ctx context.Context, kind schema.GroupVersionKind, namespace string, options metav1.ListOptions, see func([]*object.Object) (done bool)) error {
	client, err := c.Client(ctx, kind, namespace)
	if err != nil {
		return err
	}
	for delay := retry.Backoff(); ; {
		objects, version, err := list(ctx, client, options)
		// A kind whose CRD has gone has no objects.
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if see(objects) {
			return nil
		}
		from := options
		from.ResourceVersion = version
		if done, err := follow(ctx, client, from, objects, see); done || apierrors.IsForbidden(err) {
			return err
		}
		if err := retry.Pause(ctx, delay()); err != nil {
			return err
		}
	}
}

// WatchOne is Watch for one object, which is nil while it does not exist.
func (c *Cluster) WatchOne(ctx context.Context, kind schema.GroupVersionKind, namespace, name string, see func(*object.Object) (done bool)) error {
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
	return c.Watch(ctx, kind, namespace, named, func(objects []*object.Object) bool {
		// Some aggregated APIs ignore the selector.
		if i := slices.IndexFunc(objects, func(obj *object.Object) bool { return obj.GetName() == name }); i >= 0 {
			return see(objects[i])
		}
		return see(nil)
	})
}

// WatchSince calls see with every state of an object after the given one, until it returns true or the watch ends.
// The server keeps only minutes of history, so the caller goes on with WatchOne, which also reports any error.
func (c *Cluster) WatchSince(ctx context.Context, known *object.Object, see func(*object.Object) (done bool)) {
	client, err := c.Client(ctx, known.GroupVersionKind(), known.GetNamespace())
	if err != nil {
		return
	}
	options := metav1.ListOptions{
		FieldSelector:   fields.OneTermEqualSelector(metav1.ObjectNameField, known.GetName()).String(),
		ResourceVersion: known.GetResourceVersion(),
	}
	_, _ = follow(ctx, client, options, nil, func(objects []*object.Object) bool {
		if len(objects) == 0 {
			return see(nil)
		}
		return see(objects[0])
	})
}

func follow(ctx context.Context, client dynamic.ResourceInterface, options metav1.ListOptions, objects []*object.Object, see func([]*object.Object) bool) (done bool, err error) {
	stream, err := client.Watch(ctx, options)
	if err != nil {
		return false, err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		changed, ok := event.Object.(*object.Object)
		if !ok || event.Type == watch.Error {
			break
		}
		// The caller may have kept the last slice.
		objects = slices.DeleteFunc(slices.Clone(objects), func(obj *object.Object) bool { return obj.GetUID() == changed.GetUID() })
		if event.Type != watch.Deleted {
			objects = append(objects, changed)
		}
		if see(objects) {
			return true, nil
		}
	}
	return false, nil
}
