package redact

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// These stand among an object's fields for a name that was declared sensitive.
const nameField, namespaceField = "name", "namespace"

// Fields names the fields of obj that hold a secret, in order. The names hold none. A Secret's data goes without
// saying.
func (r *Redactor) Fields(obj *object.Object) []string {
	var fields []string
	if r.Name(obj.GetName()) != obj.GetName() {
		fields = append(fields, nameField)
	}
	if r.Name(obj.GetNamespace()) != obj.GetNamespace() {
		fields = append(fields, namespaceField)
	}
	if object.KindOf(obj) == object.Secret {
		return fields
	}
	for field, lines := range r.linesByField(obj) {
		if text := strings.Join(lines, "\n"); r.String(text) != text {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// AddNames declares the name and the namespace of an object, as far as they are among its Fields.
func (r *Redactor) AddNames(ref object.Ref, fields []string) {
	if slices.Contains(fields, nameField) {
		r.Declare(ref.Name)
	}
	if slices.Contains(fields, namespaceField) {
		r.Declare(ref.Namespace)
	}
}

// AddReplaced makes secret each line that before has in one of the fields, and after, which may be nil, has not.
func (r *Redactor) AddReplaced(before, after *object.Object, fields []string) {
	if before == nil || len(fields) == 0 {
		return
	}
	old, current := r.linesByField(before), r.linesByField(after)
	for _, field := range fields {
		stays := sets.New(current[field]...)
		for _, line := range old[field] {
			if !stays.Has(line) {
				r.Add(line)
			}
		}
	}
}

// linesByField names a list's items by their name, if any, and never by their place, which changes.
func (r *Redactor) linesByField(obj *object.Object) map[string][]string {
	lines := map[string][]string{}
	var visit func(field string, value any)
	visit = func(field string, value any) {
		switch value := value.(type) {
		case nil, bool:
		case map[string]any:
			for key, item := range value {
				visit(field+"/"+r.String(key), item)
			}
		case []any:
			for _, item := range value {
				fields, _ := item.(map[string]any)
				name, _ := fields["name"].(string)
				visit(field+"/"+r.String(name), item)
			}
		default:
			lines[field] = append(lines[field], strings.Split(fmt.Sprint(value), "\n")...)
		}
	}
	if obj != nil {
		visit("", obj.Object)
	}
	return lines
}
