package release

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	helmengine "helm.sh/helm/v3/pkg/engine"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// target is the cluster as a chart sees it.
type target struct {
	capabilities *chartutil.Capabilities
	// apis and lookup are nil without a cluster.
	apis   *kube.APIs
	lookup helmengine.ClientProvider
}

// newTarget describes the cluster as it will be once crds are established.
func newTarget(ctx context.Context, cluster *kube.Cluster, crds []*object.Object) (*target, error) {
	t := &target{capabilities: chartutil.DefaultCapabilities.Copy()}
	if cluster == nil {
		t.capabilities.KubeVersion = offlineVersion()
		return t, nil
	}
	apis, err := cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	t.apis = apis.With(crds)
	t.capabilities.APIVersions = t.apis.Names()
	t.capabilities.KubeVersion = chartutil.KubeVersion{
		Version: cluster.Version.GitVersion,
		Major:   cluster.Version.Major,
		Minor:   cluster.Version.Minor,
	}
	t.lookup, err = newLookup(ctx, cluster, t.apis)
	return t, err
}

func (t *target) render(loaded *chart.Chart, top chartutil.Values) (map[string]string, error) {
	if t.lookup == nil {
		return helmengine.Render(loaded, top)
	}
	return helmengine.RenderWithClientProvider(loaded, top, t.lookup)
}

// offlineVersion is the Kubernetes version that the plugin was built for, which is what helm template assumes too.
func offlineVersion() chartutil.KubeVersion {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if parts := strings.Split(module.Version, "."); module.Path == "k8s.io/client-go" && len(parts) > 1 {
				return chartutil.KubeVersion{Version: "v1." + parts[1] + ".0", Major: "1", Minor: parts[1]}
			}
		}
	}
	return chartutil.DefaultCapabilities.KubeVersion
}

// lookup serves the template function of that name from the shared transport and discovery.
type lookup struct {
	client dynamic.Interface
	apis   *kube.APIs
}

func newLookup(ctx context.Context, cluster *kube.Cluster, apis *kube.APIs) (*lookup, error) {
	client, err := dynamic.NewForConfigAndClient(cluster.Config, cluster.HTTPClient(ctx))
	return &lookup{client: client, apis: apis}, err
}

// GetClientFor implements Helm's engine.ClientProvider.
func (l *lookup) GetClientFor(
	apiVersion, kind string,
) (client dynamic.NamespaceableResourceInterface, namespaced bool, err error) {
	resource, found := l.apis.Find(schema.FromAPIVersionAndKind(apiVersion, kind))
	if !found {
		return nil, false, fmt.Errorf("the cluster has no kind %s in %s", kind, apiVersion)
	}
	return l.client.Resource(resource.GroupVersionResource), resource.Namespaced, nil
}
