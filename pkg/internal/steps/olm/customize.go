package olm

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// customized returns the objects to apply. Those that need no change are shared with the release.
func (r *release) customized(settings spec.OLM) []*object.Object {
	var original string
	if operator := object.ByRef(r.objects)[operatorDeployment()]; len(containersOf(operator)) > 0 {
		original, _ = containersOf(operator)[0]["image"].(string)
	}
	var objects []*object.Object
	for _, obj := range r.objects {
		if object.RefOf(obj) == defaultCatalog() && !*settings.DefaultCatalog {
			continue
		}
		if len(containersOf(obj)) > 0 {
			obj = obj.DeepCopy()
		}
		for _, container := range containersOf(obj) {
			customize(container, original, settings)
		}
		if text := object.String(obj, "spec", "version"); object.RefOf(obj) == serverCSV() && text != "" {
			// OLM drops the v when it saves the CSV, which would look like drift for ever.
			_ = unstructured.SetNestedField(obj.Object, strings.TrimPrefix(text, "v"), "spec", "version")
		}
		objects = append(objects, obj)
	}
	return objects
}

// customize changes a container that runs the original image, or passes it on for OLM's helper pods.
func customize(container map[string]any, original string, settings spec.OLM) {
	if container["image"] != original {
		return
	}
	if settings.ImagePullPolicy != "" {
		container["imagePullPolicy"] = settings.ImagePullPolicy
	}
	if settings.Image == "" {
		return
	}
	container["image"] = settings.Image
	for _, field := range []string{"command", "args"} {
		words, _ := container[field].([]any)
		for i, word := range words {
			if text, _ := word.(string); text == original || strings.HasSuffix(text, "="+original) {
				words[i] = strings.TrimSuffix(text, original) + settings.Image
			}
		}
	}
}

// containersOf returns the containers of a Deployment, or of those in a CSV. They are not copies.
func containersOf(obj *object.Object) []map[string]any {
	var containers []map[string]any
	for _, deployment := range append(object.Maps(obj.Object, "spec", "install", "spec", "deployments"), obj.Object) {
		containers = slices.Concat(containers,
			object.Maps(deployment, "spec", "template", "spec", "containers"),
			object.Maps(deployment, "spec", "template", "spec", "initContainers"))
	}
	return containers
}
