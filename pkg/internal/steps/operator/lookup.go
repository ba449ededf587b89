package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	// deadCatalog is how long a catalog's pod may keep failing, unless --fail-fast says otherwise.
	deadCatalog = 15 * time.Second
	// filling is how long the list of packages must stay the same to be taken for complete.
	filling = 2 * time.Second
	// serverLag is how far the package server may trail a catalog.
	serverLag = time.Minute
)

// lookup finds a package among the catalogs that a namespace can use.
type lookup struct {
	query

	waiter    await.Waiter
	namespace string
	// changed says that the catalog has just been given another image, whose packages are not listed yet.
	changed bool
}

func (l lookup) find(ctx context.Context) (offer, error) {
	catalogs, err := l.catalogs(ctx)
	if err == nil {
		err = l.awaitCatalogs(ctx, catalogs)
	}
	if err != nil {
		return offer{}, err
	}

	// PackageManifests cannot be watched. The server fills its list bit by bit, so a miss must be seen to last.
	started, grew, count := time.Now(), time.Now(), 0
	for name, delay := l.pkg, retry.Backoff().DelayFunc(); ; name = "" {
		manifests, err := l.manifests(ctx, l.namespace, name)
		if err != nil {
			return offer{}, err
		}
		found, err := l.choose(ctx, manifests)
		var miss *notOfferedError
		if !errors.As(err, &miss) {
			return found, err
		}
		if len(manifests) != count || name != "" {
			grew, count = time.Now(), len(manifests)
		}
		complete := miss.packageKnown || (time.Since(grew) >= filling && allListed(catalogs, manifests))
		if (complete && !l.changed) || time.Since(started) > serverLag {
			return offer{}, miss
		}
		if err := l.checkReach(ctx, manifests); err != nil {
			return offer{}, err
		}
		if name != "" { // the first round
			progress.Waiting(ctx, "the catalogs to list %s", l.pkg)
		}
		if err := retry.Pause(ctx, min(delay(), filling/2)); err != nil {
			return offer{}, fmt.Errorf("%w: %w", err, miss)
		}
	}
}

// catalogs returns those of the namespace, the global ones, and the one that was asked for.
func (l lookup) catalogs(ctx context.Context) ([]*object.Object, error) {
	namespaces := []string{
		l.namespace,
		"olm",
		"openshift-marketplace",
		cmp.Or(catalogRef(l.catalog).Namespace, l.namespace),
	}
	slices.Sort(namespaces)
	var catalogs []*object.Object
	var names []string
	for _, namespace := range slices.Compact(namespaces) {
		found, err := list(ctx, l.waiter.Cluster, object.CatalogSource, namespace)
		if apierrors.IsForbidden(err) {
			// A user with rights in one namespace may still subscribe to a global catalog.
			names = append(names, l.catalog)
		} else if err != nil {
			return nil, err
		}
		for _, catalog := range found {
			catalogs, names = append(catalogs, catalog), append(names, catalogName(catalog))
		}
	}
	switch {
	case l.catalog != "" && !slices.Contains(names, l.catalog):
		return nil, &notOfferedError{
			message: fmt.Sprintf("there is no catalog %s; namespace %s can use %s", l.catalog, l.namespace,
				listed(names, l.catalog)),
		}
	case len(names) == 0:
		return nil, &notOfferedError{
			message: fmt.Sprintf("namespace %s can use no catalog; %s would add one", l.namespace,
				settings.Name(ctx, "catalogImage")),
		}
	}
	return catalogs, nil
}

// awaitCatalogs waits for all, since OLM resolves nothing while any of them is away.
func (l lookup) awaitCatalogs(ctx context.Context, catalogs []*object.Object) error {
	waiter := l.waiter
	waiter.FailFast = cmp.Or(waiter.FailFast, deadCatalog)
	goals := make([]await.Goal, len(catalogs))
	for i, catalog := range catalogs {
		goals[i] = await.Goal{Object: catalog, Rule: catalogServes}
	}
	err := waiter.Until(ctx, goals...)
	if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("%w; OLM installs nothing until every catalog answers, so repair or delete it", err)
	}
	return err
}

func allListed(catalogs []*object.Object, manifests []packageManifest) bool {
	return !slices.ContainsFunc(catalogs, func(catalog *object.Object) bool {
		return !lists(manifests, catalogName(catalog))
	})
}

func lists(manifests []packageManifest, catalog string) bool {
	return slices.ContainsFunc(manifests, func(m packageManifest) bool { return m.catalog() == catalog })
}

// checkReach fails for a catalog whose packages show in its own namespace only.
func (l lookup) checkReach(ctx context.Context, visible []packageManifest) error {
	home := catalogRef(l.catalog).Namespace
	if l.catalog == "" || home == l.namespace || lists(visible, l.catalog) {
		return nil
	}
	there, err := l.manifests(ctx, home, "")
	if err != nil || !lists(there, l.catalog) {
		return nil //nolint:nilerr // this only sharpens the error that will follow
	}
	if visible, err = l.manifests(ctx, l.namespace, ""); err != nil || lists(visible, l.catalog) {
		return err
	}
	return fmt.Errorf("namespace %s cannot use the catalog %s: a catalog must be in the operator's namespace or in OLM's",
		l.namespace, l.catalog)
}

// manifests lists one package, or all if name is empty.
func (l lookup) manifests(ctx context.Context, namespace, name string) ([]packageManifest, error) {
	var options metav1.ListOptions
	if name != "" {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
	}
	// Discovery may date from before the package server was up.
	resource := schema.GroupVersionResource{
		Group:    "packages." + object.OLMGroup,
		Version:  "v1",
		Resource: "packagemanifests",
	}
	found, err := l.waiter.Cluster.Dynamic.Resource(resource).Namespace(namespace).List(ctx, options)
	if apierrors.IsNotFound(err) {
		return nil, l.waiter.Ready(ctx,
			[]*object.Object{object.Named(object.NewRef(object.APIService, "", object.PackagesAPIService), "")})
	} else if err != nil {
		return nil, fmt.Errorf("listing the catalogs' packages: %w", err)
	}
	manifests := make([]packageManifest, len(found.Items))
	for i := range found.Items {
		manifests[i] = asPackageManifest(&found.Items[i])
	}
	return manifests, nil
}
