package olm

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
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

// parseFile reads one of a release's two files. A prefix of one is often valid
// YAML, so it also makes sure that what comes last in the file is there.
func parseFile(ctx context.Context, name string, text []byte, needsCatalog bool) ([]*object.Object, error) {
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
		return nil, fmt.Errorf("it has no %s, so use %s to do without it", defaultCatalog(),
			settings.Assignment(ctx, "defaultCatalog", "false"))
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
		return has(obj.Object, "spec", "subresources", "status") ||
			len(versions) > 0 && has(versions[len(versions)-1], "subresources", "status")
	case object.CSV:
		owned := object.Maps(obj.Object, "spec", "apiservicedefinitions", "owned")
		return len(owned) > 0 && has(owned[0], "containerPort")
	case object.CatalogSource:
		return has(obj.Object, "spec", "image") || has(obj.Object, "spec", "address")
	default:
		return true
	}
}
