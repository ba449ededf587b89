package release

import (
	"context"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// Helm's storage overwrites a record whatever has become of it. The clients
// here give each of its updates the resource version that this run last saw.

// resourceVersions holds those of a release's records, by name. Its zero value is ready.
type resourceVersions struct{ sync.Map }

func (v *resourceVersions) note(obj metav1.Object, err error) {
	if err == nil {
		v.Store(obj.GetName(), obj.GetResourceVersion())
	}
}

type recordClient[T metav1.Object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

func updateIfUnchanged[T metav1.Object](
	ctx context.Context,
	client recordClient[T],
	seen *resourceVersions,
	next T,
	data func(T) any,
) (T, error) {
	version, _ := seen.Load(next.GetName())
	text, _ := version.(string)
	next.SetResourceVersion(text)
	written, err := client.Update(ctx, next, metav1.UpdateOptions{})
	if apierrors.IsConflict(err) {
		// After a lost reply, the write that is in the way is this one.
		if current, readErr := client.Get(
			ctx,
			next.GetName(),
			metav1.GetOptions{},
		); readErr == nil &&
			reflect.DeepEqual(data(current), data(next)) {
			written, err = current, nil
		}
	}
	seen.note(written, err)
	return written, err
}

type conditionalSecrets struct {
	typedcorev1.SecretInterface
	seen *resourceVersions
}

func (c conditionalSecrets) Create(
	ctx context.Context,
	next *corev1.Secret,
	options metav1.CreateOptions,
) (*corev1.Secret, error) {
	written, err := c.SecretInterface.Create(ctx, next, options)
	c.seen.note(written, err)
	return written, err
}

func (c conditionalSecrets) Update(
	ctx context.Context,
	next *corev1.Secret,
	_ metav1.UpdateOptions,
) (*corev1.Secret, error) {
	return updateIfUnchanged(ctx, c.SecretInterface, c.seen, next, func(record *corev1.Secret) any { return record.Data })
}

type conditionalConfigMaps struct {
	typedcorev1.ConfigMapInterface
	seen *resourceVersions
}

func (c conditionalConfigMaps) Create(
	ctx context.Context,
	next *corev1.ConfigMap,
	options metav1.CreateOptions,
) (*corev1.ConfigMap, error) {
	written, err := c.ConfigMapInterface.Create(ctx, next, options)
	c.seen.note(written, err)
	return written, err
}

func (c conditionalConfigMaps) Update(
	ctx context.Context,
	next *corev1.ConfigMap,
	_ metav1.UpdateOptions,
) (*corev1.ConfigMap, error) {
	return updateIfUnchanged(
		ctx,
		c.ConfigMapInterface,
		c.seen,
		next,
		func(record *corev1.ConfigMap) any { return record.Data },
	)
}
