package migrate

import (
	"context"
	"reflect"
	"regexp"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

var apiVersionLine = regexp.MustCompile(`(?m)^apiVersion:.*$`)

// withServedAPIs gives each object of a manifest an API that the cluster
// serves, and drops those whose kind Kubernetes has removed. It edits the text,
// so that a manifest that needs nothing stays as it is, byte for byte.
func withServedAPIs(ctx context.Context, manifest string, apis *kube.APIs) string {
	const separator = "\n---"
	var documents []string
	for document := range strings.SplitSeq(manifest, separator) {
		objects, _ := object.ParseStored("", []byte(document))
		switch served, changed := mend(ctx, objects, apis); {
		case !changed:
			documents = append(documents, document)
		case len(served) > 0:
			documents = append(documents, rewrite(document, served))
		}
	}
	return strings.Join(documents, separator)
}

func mend(ctx context.Context, objects []*object.Object, apis *kube.APIs) (served []*object.Object, changed bool) {
	for _, obj := range objects {
		old := obj.GroupVersionKind()
		resource, found := apis.Successor(old)
		switch successor := resource.GroupVersion(); {
		case found && successor != old.GroupVersion():
			progress.Warn(ctx, "the cluster no longer serves %s in %s, so Helm 3's manifest says %s", old.Kind,
				old.GroupVersion(), successor)
			obj.SetAPIVersion(successor.String())
			changed = true
		case !found && old.Kind == "PodSecurityPolicy":
			progress.Warn(ctx, "the cluster no longer has the kind %s, so Helm 3's manifest leaves it out", old.Kind)
			changed = true
			continue
		}
		served = append(served, obj)
	}
	return served, changed
}

// rewrite changes one line of a document if that gives the objects. A List, or JSON, is written anew.
func rewrite(document string, objects []*object.Object) string {
	edited := apiVersionLine.ReplaceAllLiteralString(document, "apiVersion: "+objects[0].GetAPIVersion())
	if again, _ := object.ParseStored("", []byte(edited)); reflect.DeepEqual(again, objects) {
		return edited
	}
	return "\n" + object.Format(objects...)
}
