package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Fetch reads a bundle from its ConfigMap and, if one is named, its Secret.
func Fetch(
	ctx context.Context,
	client clientv1.CoreV1Interface,
	namespace, configMapName, secretName string,
) (*Bundle, error) {
	configMap, err := client.ConfigMaps(namespace).Get(ctx, configMapName, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("reading the configuration: %w", err)
	}
	b := &Bundle{Text: configMap.Data, Binary: configMap.BinaryData}
	if secretName != "" {
		secret, err := client.Secrets(namespace).Get(ctx, secretName, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("reading the variables: %w", err)
		}
		b.Variables = secret.Data[VariablesKey]
	}
	return b, nil
}

// Module parses the root module.
func (b *Bundle) Module() (*module.Module, error) {
	parent, err := os.MkdirTemp("", "kubectl-bootstrap-module-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(parent) }()
	dir, err := (&Bundle{Text: b.Text, Binary: b.Binary}).Unpack(parent)
	if err != nil {
		return nil, err
	}
	return module.Load(dir)
}

// FromMounts reads a bundle whose ConfigMap and Secret are mounted as tf and tfvars under base.
func FromMounts(base string) (*Bundle, error) {
	entries, err := os.ReadDir(filepath.Join(base, "tf"))
	if err != nil {
		return nil, fmt.Errorf("reading the mounted configuration: %w", err)
	}
	b := &Bundle{Text: map[string]string{}}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "..") { // the kubelet's own
			continue
		}
		data, err := os.ReadFile(filepath.Join(base, "tf", entry.Name()))
		if err != nil {
			return nil, err
		}
		b.Text[entry.Name()] = string(data)
	}
	if b.Variables, err = os.ReadFile(filepath.Join(base, "tfvars", VariablesKey)); err != nil &&
		!errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return b, nil
}
