package kube

import (
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

var errWatchDone = errors.New("the watch has seen what it was for")

// runReflector has client-go list and watch until see returns true. Unlike an informer, it ends with an error that
// will not pass, and does not wait a second before it tries again.
func runReflector(
	ctx context.Context, client dynamic.ResourceInterface, selectors metav1.ListOptions,
	see func([]*object.Object) (done bool), list func(context.Context) (*unstructured.UnstructuredList, error),
) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	source := listThenWatch{&cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			found, err := list(ctx)
			if err != nil {
				stop(err) // The transport has retried what can pass.
			}
			return found, err
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.FieldSelector = selectors.LabelSelector, selectors.FieldSelector
			stream, err := client.Watch(ctx, options)
			if apierrors.IsForbidden(err) {
				stop(err)
			}
			return stream, err
		},
	}}
	store := &watchedObjects{changed: func(objects []*object.Object) {
		if ctx.Err() == nil && see(objects) {
			stop(errWatchDone)
		}
	}}
	options := cache.ReflectorOptions{Name: FieldManager, Backoff: new(retry.Backoff())}
	reflector := cache.NewReflectorWithOptions(source, &object.Object{}, store, options)
	reflector.RunWithContext(logr.NewContext(ctx, logr.Discard()))
	if err := context.Cause(ctx); !errors.Is(err, errWatchDone) {
		return err
	}
	return nil
}

// listThenWatch turns streaming lists off. Many servers lack them, and each watch would cost a failed request.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// watchedObjects is a cache.ReflectorStore that reports every state. An informer's may skip some.
type watchedObjects struct {
	objects []*object.Object
	changed func([]*object.Object)
}

func (w *watchedObjects) Add(item any) error { return w.Update(item) }

func (w *watchedObjects) Update(item any) error {
	obj := item.(*object.Object)
	return w.set(append(w.without(obj), obj))
}

func (w *watchedObjects) Delete(item any) error { return w.set(w.without(item.(*object.Object))) }

func (w *watchedObjects) Replace(items []any, _ string) error {
	objects := make([]*object.Object, len(items))
	for i, item := range items {
		objects[i] = item.(*object.Object)
	}
	return w.set(objects)
}

func (*watchedObjects) Resync() error { return nil }

// without returns a new slice, since the last one may have been kept.
func (w *watchedObjects) without(obj *object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(w.objects), func(other *object.Object) bool {
		return other.GetUID() == obj.GetUID()
	})
}

func (w *watchedObjects) set(objects []*object.Object) error {
	w.objects = objects
	w.changed(objects)
	return nil
}
