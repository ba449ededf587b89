package state

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applyv1 "k8s.io/client-go/applyconfigurations/core/v1"
	clientv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	// Key is the head's key that holds the state, or points to it.
	Key = "terraform.tfstate"
	// backupKey is the head's key that points to the backup.
	backupKey = "backup"

	format = "1"
)

// Storage is the kind of object that holds a state.
type Storage string

// The kinds of storage.
const (
	Secret    Storage = "secret"
	ConfigMap Storage = "configmap"
)

// head is the Secret or ConfigMap of the state's name.
type head struct {
	format        string
	value, backup []byte
	// write replaces both keys, unless the object has changed since it was read.
	write func(ctx context.Context, value, backup []byte) error
}

func getHead(
	ctx context.Context,
	client clientv1.CoreV1Interface,
	storage Storage,
	namespace, name string,
) (*head, error) {
	options := metav1.UpdateOptions{FieldManager: kube.FieldManager}
	if storage == Secret {
		secret, err := client.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return headOf(&secret.ObjectMeta, &secret.Data, func(ctx context.Context) error {
			_, err := client.Secrets(namespace).Update(ctx, secret, options)
			return err
		}), nil
	}
	configMap, err := client.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return headOf(&configMap.ObjectMeta, &configMap.Data, func(ctx context.Context) error {
		_, err := client.ConfigMaps(namespace).Update(ctx, configMap, options)
		return err
	}), nil
}

func headOf[V string | []byte](meta *metav1.ObjectMeta, data *map[string]V, update func(context.Context) error) *head {
	if *data == nil {
		*data = map[string]V{}
	}
	return &head{
		format: meta.Annotations[object.FormatKey],
		value:  []byte((*data)[Key]),
		backup: []byte((*data)[backupKey]),
		write: func(ctx context.Context, value, backup []byte) error {
			metav1.SetMetaDataAnnotation(meta, object.FormatKey, format)
			(*data)[Key], (*data)[backupKey] = V(value), V(backup)
			if len(backup) == 0 {
				delete(*data, backupKey)
			}
			return update(ctx)
		},
	}
}

// createHead applies no data, so it cannot empty a head that has just appeared.
func (s *Store) createHead(ctx context.Context) (err error) {
	options, annotations := metav1.ApplyOptions{
		FieldManager: kube.FieldManager,
	}, map[string]string{
		object.FormatKey: format,
	}
	if s.storage == Secret {
		_, err = s.client.Secrets(s.namespace).
			Apply(ctx, applyv1.Secret(s.name, s.namespace).WithAnnotations(annotations), options)
	} else {
		_, err = s.client.ConfigMaps(s.namespace).
			Apply(ctx, applyv1.ConfigMap(s.name, s.namespace).WithAnnotations(annotations), options)
	}
	return err
}
