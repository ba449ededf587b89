package kube

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Resource is one kind in one version of its API.
type Resource struct {
	schema.GroupVersionResource

	Kind       string
	Namespaced bool
	// HasStatus means that the status is a subresource, which a write to the object does not change.
	HasStatus bool
	// Expected means that the cluster does not serve the resource yet, but is about to.
	Expected bool

	aliases    []string
	categories []string
	verbs      []string
}

// APIs is what a cluster served at one moment. It never changes.
type APIs struct {
	// resources is in the server's order of preference.
	resources []Resource
	byKind    map[schema.GroupKind][]Resource
	// names holds what Helm charts may ask about: "apps/v1" and "apps/v1/Deployment".
	names map[string]bool
	// broken holds the groups whose server did not answer.
	broken map[string]error
}

func newAPIs(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) *APIs {
	apis := &APIs{byKind: map[schema.GroupKind][]Resource{}, names: map[string]bool{}, broken: map[string]error{}}
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			apis.names[version.GroupVersion] = true
			for _, found := range byVersion[version.GroupVersion] {
				apis.names[version.GroupVersion+"/"+found.Kind] = true
				if !strings.Contains(found.Name, "/") {
					apis.add(Resource{
						GroupVersionResource: schema.GroupVersionResource{
							Group:    group.Name,
							Version:  version.Version,
							Resource: found.Name,
						},
						Kind:       found.Kind,
						Namespaced: found.Namespaced,
						HasStatus: slices.ContainsFunc(byVersion[version.GroupVersion], func(other metav1.APIResource) bool {
							return other.Name == found.Name+"/status"
						}),
						aliases:    found.ShortNames,
						categories: found.Categories,
						verbs:      found.Verbs,
					})
				}
			}
		}
	}
	return apis
}

func (a *APIs) add(resource Resource) {
	kind := schema.GroupKind{Group: resource.Group, Kind: resource.Kind}
	a.resources = append(a.resources, resource)
	a.byKind[kind] = append(slices.Clip(a.byKind[kind]), resource)
	a.names[resource.GroupVersion().String()] = true
	a.names[resource.GroupVersion().String()+"/"+resource.Kind] = true
}

// With returns the APIs as they will be once the CRDs among objects are established.
func (a *APIs) With(objects []*object.Object) *APIs {
	extended := a
	for _, served := range DefinedBy(objects) {
		if _, known := extended.Find(served.GroupVersion().WithKind(served.Kind)); known {
			continue
		}
		if extended == a {
			extended = &APIs{
				resources: slices.Clip(a.resources),
				byKind:    maps.Clone(a.byKind),
				names:     maps.Clone(a.names),
				broken:    a.broken,
			}
		}
		served.Expected = true
		extended.add(served)
	}
	return extended
}

// DefinedBy returns the resources that the CRDs among objects serve.
func DefinedBy(objects []*object.Object) []Resource {
	var resources []Resource
	for _, crd := range objects {
		if object.KindOf(crd) != object.CRD {
			continue
		}
		for _, version := range object.Maps(crd.Object, "spec", "versions") {
			if name, _ := version["name"].(string); version["served"] == true {
				subresources, _ := version["subresources"].(map[string]any)
				resources = append(resources, Resource{
					GroupVersionResource: schema.GroupVersionResource{
						Group:    object.String(crd, "spec", "group"),
						Version:  name,
						Resource: object.String(crd, "spec", "names", "plural"),
					},
					Kind:       object.String(crd, "spec", "names", "kind"),
					Namespaced: object.String(crd, "spec", "scope") == "Namespaced",
					HasStatus:  subresources["status"] != nil,
				})
			}
		}
	}
	return resources
}

// Find returns the resource of a kind. An empty version means the preferred one.
func (a *APIs) Find(kind schema.GroupVersionKind) (Resource, bool) {
	for _, resource := range a.byKind[kind.GroupKind()] {
		if kind.Version == "" || kind.Version == resource.Version {
			return resource, true
		}
	}
	return Resource{}, false
}

// Moved gives a kind of the removed extensions group the group that it lives in now.
func (a *APIs) Moved(kind schema.GroupVersionKind) schema.GroupVersionKind {
	if _, served := a.Find(kind); served || kind.Group != "extensions" {
		return kind
	}
	kind.Group = "apps"
	if kind.Kind == "Ingress" || kind.Kind == "NetworkPolicy" {
		kind.Group = "networking.k8s.io"
	}
	return kind
}

// Successor is Find for a kind whose version, or group, may have been removed since it was stored.
func (a *APIs) Successor(kind schema.GroupVersionKind) (Resource, bool) {
	kind = a.Moved(kind)
	if resource, served := a.Find(kind); served {
		return resource, true
	}
	return a.Find(kind.GroupKind().WithVersion(""))
}

// Named returns the resource that kubectl would take a type such as "svc" or "deployment.apps" to mean.
func (a *APIs) Named(typeName string) (Resource, bool) {
	name, group, qualified := strings.Cut(strings.ToLower(typeName), ".")
	for _, resource := range a.resources {
		matches := name == resource.Resource || name == strings.ToLower(resource.Kind) ||
			slices.Contains(resource.aliases, name)
		if matches && (!qualified || group == resource.Group) {
			return resource, true
		}
	}
	return Resource{}, false
}

// Category returns the resources of a category such as "all", in kubectl's order.
func (a *APIs) Category(name string) []Resource {
	var members []Resource
	for _, resource := range a.resources {
		preferred := a.byKind[schema.GroupKind{Group: resource.Group, Kind: resource.Kind}][0]
		if resource.Version == preferred.Version && slices.Contains(resource.categories, name) {
			members = append(members, resource)
		}
	}
	return members
}

// Deletable returns the preferred resource of each kind that can be listed and deleted. That leaves out views, such as
// metrics.
func (a *APIs) Deletable() []Resource {
	return slices.DeleteFunc(slices.Clone(a.resources), func(resource Resource) bool {
		preferred := a.byKind[schema.GroupKind{Group: resource.Group, Kind: resource.Kind}][0]
		return resource.Version != preferred.Version || !slices.Contains(resource.verbs, "list") ||
			!slices.Contains(resource.verbs, "delete")
	})
}

// Names returns every API version, and every kind in each, sorted.
func (a *APIs) Names() []string { return slices.Sorted(maps.Keys(a.names)) }

// Has reports whether Names holds name.
func (a *APIs) Has(name string) bool { return a.names[name] }

// Place gives obj the namespace if it needs one and has none, and removes the
// one of a cluster-wide object. A kind that is unknown is taken to need one.
func (a *APIs) Place(obj *object.Object, namespace string) {
	resource, known := a.Find(obj.GroupVersionKind().GroupKind().WithVersion(""))
	switch {
	case known && !resource.Namespaced:
		obj.SetNamespace("")
	case obj.GetNamespace() == "":
		obj.SetNamespace(namespace)
	}
}
