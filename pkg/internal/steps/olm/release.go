package olm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const (
	crdsFile = "crds.yaml"
	olmFile  = "olm.yaml"
)

// release is the objects of one version of OLM, as its files have them.
type release struct {
	// version is spelled as the release's tag.
	version string
	objects []*object.Object
}

// tagOf spells a version as OLM tagged it: with a v from 0.17 on.
func tagOf(text string) (tag string, valid bool) {
	parsed, err := version.ParseSemantic(text)
	switch {
	case err != nil:
		return "", false
	case parsed.Major() == 0 && parsed.Minor() < 17:
		return parsed.String(), true
	default:
		return "v" + parsed.String(), true
	}
}

// isNewer reports whether both are versions, and a comes after b.
func isNewer(a, b string) bool {
	first, firstErr := version.ParseSemantic(a)
	second, secondErr := version.ParseSemantic(b)
	return firstErr == nil && secondErr == nil && first.GreaterThan(second)
}

// parseFile reads one of a release's two files. A prefix of one is often valid
// YAML, so it also makes sure that what comes last in the file is there.
func parseFile(name string, text []byte, needsCatalog bool) ([]*object.Object, error) {
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("<")) {
		return nil, errors.New("it is a web page")
	}
	objects, err := object.Parse(name, text)
	if err != nil {
		return nil, err
	}
	found := object.ByRef(objects)
	for _, ref := range essentials() {
		if isCRD := ref.GroupKind().String() == object.CRD; isCRD == (name == crdsFile) && found[ref] == nil {
			return nil, fmt.Errorf("it has no %s", ref)
		}
	}
	if name == olmFile && needsCatalog && found[defaultCatalog()] == nil {
		return nil, fmt.Errorf("it has no %s, which --default-catalog=false does without", defaultCatalog())
	}
	if last := objects[len(objects)-1]; !isWhole(last) {
		return nil, fmt.Errorf("it breaks off in %s", object.RefOf(last))
	}
	return objects, nil
}

// isWhole reports whether an object has the last field that its kind needs.
func isWhole(obj *object.Object) bool {
	has := func(content map[string]any, path ...string) bool {
		value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
		return value != nil
	}
	switch object.KindOf(obj) {
	case object.CRD:
		versions := object.Maps(obj.Object, "spec", "versions")
		return has(obj.Object, "spec", "subresources", "status") || len(versions) > 0 && has(versions[len(versions)-1], "subresources", "status")
	case object.CSV:
		owned := object.Maps(obj.Object, "spec", "apiservicedefinitions", "owned")
		return len(owned) > 0 && has(owned[0], "containerPort")
	case object.CatalogSource:
		return has(obj.Object, "spec", "image") || has(obj.Object, "spec", "address")
	default:
		return true
	}
}

// customized returns the objects to apply. Those that need no change are shared with the release.
func (r *release) customized(settings spec.OLM) []*object.Object {
	var original string
	if operator := object.ByRef(r.objects)[object.NewRef(object.Deployment, Namespace, olmOperator)]; len(containersOf(operator)) > 0 {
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
