package plugin

import (
	"context"
	"path/filepath"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

type targetKey struct{}

// WithTarget returns a context in which plugins are told a release's namespace and its cluster, which may be nil. A
// plugin that reads from the cluster would otherwise use the shell's.
func WithTarget(ctx context.Context, cluster *kube.Cluster, namespace string) context.Context {
	variables := map[string]string{"HELM_NAMESPACE": namespace}
	if cluster != nil && cluster.Context != "" {
		variables["HELM_KUBECONTEXT"] = cluster.Context
	}
	if cluster != nil && cluster.Kubeconfig != "" {
		// A plugin may run in another folder.
		variables["KUBECONFIG"], _ = filepath.Abs(cluster.Kubeconfig)
	}
	return context.WithValue(ctx, targetKey{}, variables)
}

func targetOf(ctx context.Context) map[string]string {
	variables, _ := ctx.Value(targetKey{}).(map[string]string)
	return variables
}
