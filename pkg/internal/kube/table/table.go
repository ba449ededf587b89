// Package table fetches the server-made tables that kubectl get prints.
package table

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// Query says which rows to show.
type Query struct {
	// Objects are shown with the workloads and pods that they own.
	Objects []*object.Object
	// Selector, if set, adds what `kubectl get all -n Namespace -l Selector` shows.
	Namespace, Selector string
}

// Table is the rows of one kind. Each row's Object is a *metav1.PartialObjectMetadata.
type Table struct {
	Resource kube.Resource
	metav1.Table
}

// listing is one request. The rows of one without a selector are only candidates.
type listing struct {
	resource            schema.GroupVersionResource
	namespace, selector string
}

// Fetch returns a table for each kind that has rows, in the order of kubectl get all.
func Fetch(ctx context.Context, cluster *kube.Cluster, queries []Query) ([]Table, error) {
	apis, err := cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	resources, listings, wanted := expand(apis, queries)
	fetched, err := parallel.Map(listings, func(l listing) (*metav1.Table, error) { return l.fetch(ctx, cluster) })
	if err != nil {
		return nil, err
	}
	addDescendants(wanted, listings, fetched)

	var tables []Table
	for _, resource := range resources {
		merged := Table{Resource: resource}
		for i, found := range fetched {
			if listings[i].resource != resource.GroupVersionResource {
				continue
			}
			for _, row := range found.Rows {
				if uid := Metadata(row).UID; wanted[uid] {
					merged.ColumnDefinitions, merged.Rows = found.ColumnDefinitions, append(merged.Rows, row)
					delete(wanted, uid)
				}
			}
		}
		slices.SortStableFunc(merged.Rows, func(a, b metav1.TableRow) int {
			return cmp.Or(cmp.Compare(Metadata(a).Namespace, Metadata(b).Namespace),
				cmp.Compare(Metadata(a).Name, Metadata(b).Name))
		})
		if len(merged.Rows) > 0 {
			tables = append(tables, merged)
		}
	}
	return tables, nil
}

// Metadata returns the metadata of a row's object.
func Metadata(row metav1.TableRow) *metav1.PartialObjectMetadata {
	metadata, _ := row.Object.Object.(*metav1.PartialObjectMetadata)
	return metadata
}

func expand(
	apis *kube.APIs,
	queries []Query,
) (resources []kube.Resource, listings []listing, wanted map[types.UID]bool) {
	all := apis.Category("all")
	resources, wanted = slices.Clone(all), map[types.UID]bool{}
	add := func(resource kube.Resource, namespace, selector string) {
		if !resource.Namespaced {
			namespace = ""
		}
		if next := (listing{resource.GroupVersionResource, namespace, selector}); !slices.Contains(listings, next) {
			listings = append(listings, next)
		}
		if !slices.ContainsFunc(resources, func(other kube.Resource) bool {
			return other.GroupVersionResource == resource.GroupVersionResource
		}) {
			resources = append(resources, resource)
		}
	}
	for _, query := range queries {
		for _, resource := range all {
			if query.Selector != "" {
				add(resource, query.Namespace, query.Selector)
			}
		}
		for _, obj := range query.Objects {
			wanted[obj.GetUID()] = true
			for _, kind := range append(descendantKinds(obj), object.KindOf(obj)) {
				if resource, served := apis.Find(schema.ParseGroupKind(kind).WithVersion("")); served {
					add(resource, obj.GetNamespace(), "")
				}
			}
		}
	}
	return resources, listings, wanted
}

func descendantKinds(obj *object.Object) []string {
	const replicaSet = "ReplicaSet.apps"
	switch kind := object.KindOf(obj); {
	case object.IsCustom(obj) && obj.GetNamespace() != "":
		return []string{object.Deployment, "StatefulSet.apps", object.Service, replicaSet, object.Pod}
	case kind == object.Deployment:
		return []string{replicaSet, object.Pod}
	case kind == "CronJob.batch":
		return []string{object.Job, object.Pod}
	case slices.Contains([]string{"StatefulSet.apps", "DaemonSet.apps", "ReplicationController", replicaSet, object.Job},
		kind):
		return []string{object.Pod}
	default:
		return nil
	}
}

// addDescendants marks as wanted every row that a selector matched or that something wanted owns.
func addDescendants(wanted map[types.UID]bool, listings []listing, fetched []*metav1.Table) {
	for grew := true; grew; {
		grew = false
		for i, found := range fetched {
			for _, row := range found.Rows {
				metadata := Metadata(row)
				owned := slices.ContainsFunc(metadata.OwnerReferences, func(owner metav1.OwnerReference) bool {
					return wanted[owner.UID]
				})
				if !wanted[metadata.UID] && (listings[i].selector != "" || owned) {
					wanted[metadata.UID], grew = true, true
				}
			}
		}
	}
}

func (l listing) fetch(ctx context.Context, cluster *kube.Cluster) (*metav1.Table, error) {
	prefix := path.Join("/apis", l.resource.Group, l.resource.Version)
	if l.resource.Group == "" {
		prefix = "/api/v1"
	}
	request := cluster.Typed.RESTClient().Get().AbsPath(prefix).
		NamespaceIfScoped(l.namespace, l.namespace != "").
		Resource(l.resource.Resource).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
	if l.selector != "" {
		request.Param("labelSelector", l.selector)
	}
	table := &metav1.Table{}
	body, err := request.DoRaw(ctx)
	switch {
	case apierrors.IsForbidden(err):
		progress.Warn(ctx, "%s are not shown: you may not list them", l.resource.GroupResource())
		return table, nil
	case apierrors.IsNotFound(err):
		return table, nil
	case err == nil:
		err = json.Unmarshal(body, table)
	}
	for i := 0; err == nil && i < len(table.Rows); i++ {
		metadata := &metav1.PartialObjectMetadata{}
		err = json.Unmarshal(table.Rows[i].Object.Raw, metadata)
		table.Rows[i].Object.Object = metadata
	}
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", l.resource.GroupResource(), err)
	}
	return table, nil
}
