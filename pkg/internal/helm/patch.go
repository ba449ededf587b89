package helm

import (
	"maps"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
)

// patchedMark ends a document that was patched. It also keeps Helm 3 from trimming the last value's line end.
const patchedMark = "# Patched by kubectl bootstrap\n"

// document is one of those in a rendered template.
type document struct {
	text    string
	objects []*object.Object
}

// Placer returns what tells patches the namespaces of a release's objects. Some may be of kinds that others define.
func (t Target) Placer(namespace string, objects []*object.Object) patch.Placer {
	apis := t.APIs
	if apis == nil {
		apis = t.offline.APIs()
	}
	apis = apis.With(objects)
	return func(obj *object.Object) { apis.Place(obj, namespace) }
}

// patchFiles patches rendered templates in place. That is before Helm sorts them, so a patch can change or add the
// annotations of a hook.
func (v Version) patchFiles(files map[string]string, options RenderOptions) error {
	documents := map[string][]document{}
	var all []*object.Object
	for name, text := range files {
		for _, text := range inOrder(v.library().split(text)) {
			found := document{text, objectsIn(text)}
			documents[name], all = append(documents[name], found), append(all, found.objects...)
		}
	}
	place := options.Target.Placer(options.Namespace, all)
	for _, name := range slices.Sorted(maps.Keys(documents)) {
		var done strings.Builder
		rest := files[name]
		for _, found := range documents[name] {
			patched, err := options.Patches.Apply(found.objects, place)
			if err != nil {
				return err
			}
			before, after, _ := strings.Cut(rest, found.text)
			done.WriteString(before + found.with(patched))
			rest = after
		}
		files[name] = done.String() + rest
	}
	return nil
}

// objectsIn reads a document as it will be read from the revision. One that cannot be read has no objects here, and is
// refused later if it is ever used.
func objectsIn(text string) []*object.Object {
	objects, _ := object.ParseStored(object.Manifest, []byte(text+"\n"))
	if len(objects) == 1 && object.String(objects[0], "metadata", "annotations", HookAnnotation) != "" {
		// A hook is stored with no further line end, which a block of text at its end would keep.
		objects, _ = object.ParseStored(object.Manifest, []byte(text))
	}
	return objects
}

// with returns the document's text with other objects in it.
func (d document) with(objects []*object.Object) string {
	switch {
	case slices.Equal(objects, d.objects):
		return d.text
	case len(objects) == 0:
		return "\n"
	}
	// A list stays one, since it may be a hook as a whole.
	list := &object.Object{}
	if data, err := yaml.YAMLToJSON([]byte(d.text)); err == nil && utiljson.Unmarshal(data, &list.Object) == nil &&
		list.IsList() && strings.HasSuffix(list.GetKind(), "List") {
		items := make([]any, len(objects))
		for i, obj := range objects {
			items[i] = obj.Object
		}
		list.Object["items"], objects = items, []*object.Object{list}
	}
	return "\n" + object.Format(objects...) + patchedMark
}
