package migrate

import (
	"context"
	"regexp"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
)

var apiVersionLine = regexp.MustCompile(`(?m)^apiVersion:.*$`)

// withServedAPIs gives each object of a manifest an API that the cluster
// serves, and drops those whose kind Kubernetes has removed. It edits the text,
// so that a manifest that needs nothing stays as it is, byte for byte.
func withServedAPIs(ctx context.Context, manifest string, apis *kube.APIs) string {
	const separator = "\n---"
	var documents []string
	for document := range strings.SplitSeq(manifest, separator) {
		objects, _ := object.Parse("", []byte(document))
		if len(objects) != 1 {
			documents = append(documents, document)
			continue
		}
		old := objects[0].GroupVersionKind()
		resource, found := apis.Successor(old)
		switch served := resource.GroupVersion(); {
		case found && served != old.GroupVersion():
			progress.Warn(ctx, "the cluster no longer serves %s in %s, so Helm 3's manifest says %s", old.Kind, old.GroupVersion(), served)
			document = apiVersionLine.ReplaceAllLiteralString(document, "apiVersion: "+served.String())
		case !found && old.Kind == "PodSecurityPolicy":
			progress.Warn(ctx, "the cluster no longer has the kind %s, so Helm 3's manifest leaves it out", old.Kind)
			continue
		}
		documents = append(documents, document)
	}
	return strings.Join(documents, separator)
}
