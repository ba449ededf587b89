package helm

import (
	"context"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// separator matches what is between two documents, with the comment in which Helm names the template of the second.
var separator = regexp.MustCompile(`(?m)^---(\n# Source: .*)?`)

// useMirrors rewrites the images in a rendering that is otherwise finished.
func (r *Rendered) useMirrors(mirrors images.Mirrors) {
	if len(mirrors) == 0 {
		return
	}
	var done strings.Builder
	separators := append(separator.FindAllString(r.Manifest, -1), "")
	for i, text := range separator.Split(r.Manifest, -1) {
		done.WriteString(mirrored(text, mirrors) + separators[i])
	}
	r.Manifest = done.String()
	for _, hook := range r.Hooks {
		hook.Manifest = mirrored(hook.Manifest, mirrors)
	}
}

// mirrored leaves a document that cannot be read to be refused later.
func mirrored(text string, mirrors images.Mirrors) string {
	objects, _ := object.ParseStored(object.Manifest, []byte(text))
	return document{text, objects}.with(mirrors.Apply(objects))
}

// DeclaredImages returns the images that a chart and its subcharts list in their annotations.
func DeclaredImages(ctx context.Context, loaded *Chart) (found []images.Found) {
	for _, key := range []string{"helm.sh/images", "artifacthub.io/images"} {
		var entries []struct {
			Image string `json:"image"`
		}
		// The chart works all the same, and its user cannot mend it.
		if yaml.Unmarshal([]byte(loaded.Metadata.Annotations[key]), &entries) != nil {
			progress.Warn(ctx, "the annotation %s of the chart %s is not a list of images", key, loaded.Name())
			continue
		}
		for _, entry := range entries {
			found = append(found, images.Found{Text: entry.Image, Field: key})
		}
	}
	for _, subchart := range loaded.Dependencies() {
		found = append(found, DeclaredImages(ctx, subchart)...)
	}
	return found
}
