package helm

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// storageObject is the Secret or the ConfigMap that holds a revision.
type storageObject struct {
	metav1.ObjectMeta

	data []byte
}

const dataKey = "release"

func (s Store) get(ctx context.Context, name string) (storageObject, error) {
	core := s.cluster.Typed.CoreV1()
	if s.Kind == object.Secret {
		found, err := core.Secrets(s.namespace).Get(ctx, name, metav1.GetOptions{})
		return storageObject{found.ObjectMeta, found.Data[dataKey]}, err
	}
	found, err := core.ConfigMaps(s.namespace).Get(ctx, name, metav1.GetOptions{})
	return storageObject{found.ObjectMeta, []byte(found.Data[dataKey])}, err
}

func (s Store) put(ctx context.Context, next storageObject, isNew bool) (metav1.Object, error) {
	core := s.cluster.Typed.CoreV1()
	if s.Kind == object.Secret {
		return createOrUpdate(ctx, core.Secrets(s.namespace), isNew, &corev1.Secret{
			ObjectMeta: next.ObjectMeta, Type: "helm.sh/release.v1", Data: map[string][]byte{dataKey: next.data},
		})
	}
	return createOrUpdate(ctx, core.ConfigMaps(s.namespace), isNew, &corev1.ConfigMap{
		ObjectMeta: next.ObjectMeta, Data: map[string]string{dataKey: string(next.data)},
	})
}

type writer[T metav1.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
}

func createOrUpdate[T metav1.Object](ctx context.Context, client writer[T], isNew bool, obj T) (metav1.Object, error) {
	if isNew {
		return client.Create(ctx, obj, metav1.CreateOptions{})
	}
	return client.Update(ctx, obj, metav1.UpdateOptions{})
}
