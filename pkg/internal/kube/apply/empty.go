package apply

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// An empty value in an input is one of two things: a placeholder for someone else to fill, or
// the wish to empty a field. It is a placeholder if it was empty before, or if a controller has filled it.

// EmptyFields returns a JSON pointer to each null, "", {} and [] in an input. A CRD's are only parts of its schema.
func EmptyFields(input *object.Object) []string {
	if object.KindOf(input) == object.CRD {
		return nil
	}
	var pointers []string
	var visit func(value any, pointer string)
	visit = func(value any, pointer string) {
		if isEmpty(value) {
			pointers = append(pointers, pointer)
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(value[name], pointer+"/"+jsonpointer.Escape(name))
			}
		case []any:
			for i, item := range value {
				visit(item, pointer+"/"+strconv.Itoa(i))
			}
		}
	}
	visit(input.Object, "")
	for i, pointer := range pointers {
		if key, isPlain := strings.CutPrefix(pointer, "/stringData"); isPlain && object.KindOf(input) == object.Secret {
			pointers[i] = "/data" + key
		}
	}
	return pointers
}

// isByHand reports whether a field manager is a person's tool, and not a controller.
func isByHand(owner *metav1.ManagedFieldsEntry) bool {
	return IsInstaller(owner) || (strings.HasPrefix(owner.Manager, "kubectl-") && !kube.IsOwnManager(owner.Manager))
}

// takenByHand reports whether only others own a field, and a person is among them.
func (u *update) takenByHand(live *field) bool {
	return live.takenFrom(u.Manager) && slices.ContainsFunc(live.owners, isByHand)
}

// markEmptied marks what people have put in a field that the input has only now made empty.
func (u *update) markEmptied() {
	wasEmpty := slices.Clone(u.edit.WasEmpty)
	for _, previous := range u.edit.Previous {
		wasEmpty = append(wasEmpty, EmptyFields(previous)...)
	}
	for _, pointer := range EmptyFields(u.edit.Desired) {
		switch live, _, _ := u.locate(pointer); {
		case live == nil:
		case slices.Contains(wasEmpty, pointer):
			live.placeholder = true
		// Templates often leave these empty, and mean nothing by it.
		case live.name() == "labels", live.name() == "annotations", pointer == "/data":
		default:
			live.each(func(f *field) { f.written = f.written || u.takenByHand(f) })
		}
	}
}

func (u *update) keepFilledPlaceholders() {
	// In these, an empty list or selector is the policy itself, such as "deny all".
	isPolicy := u.input.GetKind() == "NetworkPolicy" || u.input.GroupVersionKind().Group == "rbac.authorization.k8s.io"
	byController := func(live *field) bool { return live.takenFrom(u.Manager) && !u.takenByHand(live) }
	hasWrittenValue := func(live *field) bool { return live.written && (live.atomic || isEmpty(live.value)) }
	u.fields.walk(u.input.Object, func(value any, live *field) bool {
		// The merge adds others' fields to an empty map or list anyway, unless that is atomic.
		if isEmpty(value) && !isEmpty(live.value) && (live.atomic || value == nil) && !live.has(hasWrittenValue) {
			live.filled = (u.sameInput || live.placeholder || live.has(byController)) && (!isPolicy || !u.takenByHand(live))
		}
		return true
	})
}
