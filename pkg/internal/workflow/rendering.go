package workflow

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/outputdir"
)

// Rendering is the objects of a file.
type Rendering struct {
	// Steps holds the selected ones, each after those that it needs.
	Steps []RenderedStep

	source    string
	isPartial bool
	secrets   *redact.Redactor
	isMasked  bool
}

// RenderedStep is the objects of one step. It may have none.
type RenderedStep struct {
	Name    string
	Objects []*object.Object
}

// Objects returns those of all steps.
func (r *Rendering) Objects() (objects []*object.Object) {
	for _, step := range r.Steps {
		objects = append(objects, step.Objects...)
	}
	return objects
}

// Mask masks the secrets of all steps in the objects of each, and returns how many objects had any.
func (r *Rendering) Mask() (changed int) {
	r.isMasked = true
	for _, step := range r.Steps {
		for i, obj := range step.Objects {
			step.Objects[i] = r.identify(r.secrets.Object(obj), obj)
			if !reflect.DeepEqual(step.Objects[i], obj) {
				changed++
			}
		}
	}
	return changed
}

// identify gives masked the kind and the names of obj as a report has them: a user name in a Secret does not hide them.
func (r *Rendering) identify(masked, obj *object.Object) *object.Object {
	masked.SetAPIVersion(r.secrets.Name(obj.GetAPIVersion()))
	masked.SetKind(r.secrets.Name(obj.GetKind()))
	for _, field := range []string{"name", "generateName", "namespace"} {
		if name := object.String(obj, "metadata", field); name != "" {
			_ = unstructured.SetNestedField(masked.Object, r.secrets.Name(name), "metadata", field) // obj has that map.
		}
	}
	return masked
}

// YAML returns a document for each object, under a comment that names its step.
func (r *Rendering) YAML() string {
	var text strings.Builder
	for _, step := range r.Steps {
		for _, obj := range step.Objects {
			fmt.Fprintf(&text, "---\n# Step: %s\n%s", r.secrets.Name(step.Name), object.Format(obj))
		}
	}
	return text.String()
}

// WriteDir gives a folder a file for each object, in a subfolder for each step. The names never hold a secret.
func (r *Rendering) WriteDir(path string) (outputdir.Result, error) {
	var folders []string
	for _, step := range r.Steps {
		folders = append(folders, object.FilePart(r.secrets.Name(step.Name)))
	}
	dir := outputdir.Dir{Path: path, Source: r.secrets.Name(r.source), Private: !r.isMasked}
	dir.Covers = func(folder string) bool {
		// One such as .git or lost+found was never a step's, and need not be readable.
		wasStep := strings.Trim(folder, "abcdefghijklmnopqrstuvwxyz0123456789-%") == ""
		return slices.Contains(folders, folder) || (wasStep && !r.isPartial)
	}
	files := map[string]string{}
	for i, step := range r.Steps {
		for _, obj := range step.Objects {
			base := object.FileName(r.identify(&object.Object{}, obj))
			if object.KindOf(obj) == object.Namespace && isAmong(obj, dir.Elsewhere(base+".yaml")) {
				continue // A step that is not selected has it.
			}
			// Hooks may share a name, and so may objects whose names are masked or generated.
			name := fmt.Sprintf("%s/%s.yaml", folders[i], base)
			for n := 2; files[name] != ""; n++ {
				name = fmt.Sprintf("%s/%s~%d.yaml", folders[i], base, n)
			}
			files[name] = object.Format(obj)
		}
	}
	return dir.Write(files)
}

// isAmong reports whether one of the files has a Namespace to which this one would add nothing.
func isAmong(namespace *object.Object, files [][]byte) bool {
	return slices.ContainsFunc(files, func(file []byte) bool {
		found, err := object.Parse(object.Manifest, file)
		return err == nil && len(found) == 1 && reflect.DeepEqual(found[0].Object, mergedNamespace(found[0], namespace))
	})
}
