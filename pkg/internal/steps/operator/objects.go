package operator

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	// pinAnnotation holds, on a Subscription, the version beyond which no plan is approved.
	pinAnnotation = object.Prefix + "version"
	// groupName is the same for every operator, so that two runs cannot give a namespace two groups.
	groupName = "kubectl-bootstrap"

	automatic = "Automatic"
	manual    = "Manual"
)

func (o *Operator) subscription(name string, from offer) *object.Object {
	sourceNamespace, source, _ := strings.Cut(from.catalog, "/")
	settings := map[string]any{
		"name":                o.spec.Package,
		"source":              source,
		"sourceNamespace":     sourceNamespace,
		"installPlanApproval": automatic,
	}
	if from.channel != "" {
		settings["channel"] = from.channel
	}
	obj := object.Named(object.NewRef(object.Subscription, o.spec.Namespace, name), "v1alpha1")
	if o.spec.Version != "" {
		settings["installPlanApproval"], settings["startingCSV"] = manual, from.target.Name
		obj.SetAnnotations(map[string]string{pinAnnotation: o.spec.Version})
	}
	obj.Object["spec"] = settings
	return obj
}

// operatorGroup without targets is one for all namespaces.
func (o *Operator) operatorGroup(name string, targets []string, owner string) *object.Object {
	obj := object.Named(object.NewRef(object.OperatorGroup, o.spec.Namespace, name), "v1")
	obj.SetAnnotations(map[string]string{engine.CreatedBy: owner})
	if len(targets) > 0 {
		_ = unstructured.SetNestedStringSlice(obj.Object, targets, "spec", "targetNamespaces")
	}
	return obj
}

func (o *Operator) catalogSource(owner string) *object.Object {
	obj := object.Named(catalogRef(o.spec.Catalog), "v1alpha1")
	obj.SetAnnotations(map[string]string{engine.CreatedBy: owner})
	obj.Object["spec"] = map[string]any{
		"sourceType": "grpc",
		"image":      o.spec.CatalogImage,
		// OLM's default makes a pod that its own namespace refuses.
		"grpcPodConfig": map[string]any{"securityContextConfig": "restricted"},
	}
	return obj
}

func catalogRef(namespaceAndName string) object.Ref {
	namespace, name, _ := strings.Cut(namespaceAndName, "/")
	return object.NewRef(object.CatalogSource, namespace, name)
}

func catalogName(catalog *object.Object) string {
	return catalog.GetNamespace() + "/" + catalog.GetName()
}
