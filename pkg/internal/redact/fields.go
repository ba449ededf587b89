package redact

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// Fields names the fields of obj that hold a secret, in order. The names hold none.
func (r *Redactor) Fields(obj *object.Object) []string {
	var fields []string
	for field, lines := range r.linesByField(obj) {
		if text := strings.Join(lines, "\n"); r.String(text) != text {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// AddReplaced makes secret each line that before has in one of the fields, and after has not.
func (r *Redactor) AddReplaced(before, after *object.Object, fields []string) {
	if before == nil || len(fields) == 0 {
		return
	}
	old, current := r.linesByField(before), r.linesByField(after)
	for _, field := range fields {
		for _, line := range old[field] {
			if !slices.Contains(current[field], line) {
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
	visit("", obj.Object)
	return lines
}
