package helm

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Target is the cluster as a chart sees it.
type Target struct {
	// APIs and lookup are nil without a cluster.
	APIs    *kube.APIs
	lookup  *lookup
	version version.Info
	// offline is empty with a cluster.
	offline kube.Offline
}

// NewTarget describes a cluster as it will be once crds are established. If it is nil, offline stands for it.
func NewTarget(
	ctx context.Context,
	cluster *kube.Cluster,
	offline kube.Offline,
	crds []*object.Object,
) (Target, error) {
	if cluster == nil {
		assumed, err := offlineVersion(offline.KubeVersion)
		return Target{version: assumed, offline: offline.With(crds)}, err
	}
	apis, err := cluster.APIs(ctx)
	if err != nil {
		return Target{}, err
	}
	target := Target{APIs: apis.With(crds), version: cluster.Version}
	target.lookup = &lookup{apis: target.APIs}
	if target.lookup.client, err = dynamic.NewForConfigAndClient(cluster.Config, cluster.HTTPClient(ctx)); err != nil {
		return Target{}, err
	}
	target.lookup.empty, err = dynamic.NewForConfigAndClient(cluster.Config, &http.Client{Transport: notFound{}})
	return target, err
}

// WithoutLookup returns the target with a lookup function that finds nothing.
func (t Target) WithoutLookup() Target {
	t.lookup = nil
	return t
}

// apiVersions returns .Capabilities.APIVersions. builtIn is what helm template starts from.
func (t Target) apiVersions(builtIn []string) []string {
	if t.APIs != nil {
		return t.APIs.Names()
	}
	return slices.Concat(builtIn, t.offline.Names())
}

// offlineVersion reads a version as helm template does. Without one it too assumes the one that it was built for.
func offlineVersion(given string) (version.Info, error) {
	if given != "" {
		parsed, err := chartutil.ParseKubeVersion(given)
		if err != nil {
			return version.Info{}, fmt.Errorf("the Kubernetes version: %w", err)
		}
		return version.Info{GitVersion: parsed.Version, Major: parsed.Major, Minor: parsed.Minor}, nil
	}
	minor := chartutil.DefaultCapabilities.KubeVersion.Minor
	if parts := strings.Split(moduleVersion("k8s.io/client-go"), "."); len(parts) > 1 {
		minor = parts[1]
	}
	return version.Info{GitVersion: "v1." + minor + ".0", Major: "1", Minor: minor}, nil
}

// lookup serves the template function of that name from the shared transport and discovery.
type lookup struct {
	apis *kube.APIs
	// empty is a client that finds nothing, and makes no request.
	client, empty dynamic.Interface
}

// GetClientFor implements Helm's engine.ClientProvider. As in Helm, an API version must be served, and a kind need not.
func (l *lookup) GetClientFor(apiVersion, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	wanted := schema.FromAPIVersionAndKind(apiVersion, kind)
	if resource, found := l.apis.Find(wanted); found {
		return l.client.Resource(resource.GroupVersionResource), resource.Namespaced, nil
	}
	if !l.apis.Has(apiVersion) {
		return nil, false, fmt.Errorf("the cluster does not serve %s, so it has no kind %s", apiVersion, kind)
	}
	return l.empty.Resource(wanted.GroupVersion().WithResource("none")), false, nil
}

type notFound struct{}

func (notFound) RoundTrip(request *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody, Request: request}, nil
}
