package apply

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// field is a value in a live object, with what is known of its structure and its origin.
type field struct {
	// element is how managedFields name the field within its parent.
	element fieldpath.PathElement
	value   any
	// children are a map's fields, sorted by name, or a list's items.
	children []*field
	// atomic says that the API replaces the value whole, as it does a scalar.
	atomic bool
	// keys are the fields that identify the items of a list. A list that has none and is not atomic is a set.
	keys []string
	// owners are the field managers that own it, or the atomic field that it is in.
	owners []*metav1.ManagedFieldsEntry

	// named says that the input has the field, and emptyInput that it has it as null, "", {} or [].
	named, emptyInput bool
	// written says that an earlier input set it, so that it goes unless the input has it.
	written bool
	// earlier holds what the earlier inputs said, if they are known.
	earlier []any
	// byHand says that a person has changed this atomic field, or one beneath it. What they added to it is drift.
	byHand bool
	// replaced says that the input replaced its value on adoption. A list item with such a field is someone else's, and
	// never gives way.
	replaced bool
	// placeholder says that an earlier input left it empty.
	placeholder bool
	// kept says that it keeps its live value, whatever the input says.
	kept bool
	// filled says that the input leaves it empty, and that its value came from elsewhere. Unless defaulted, it is kept.
	filled bool
	// sent says that the dry run for defaults had the field, which so shows nothing by coming back.
	sent bool
	// defaulted says that the server derived it from the other fields, and would again.
	defaulted bool
}

// fieldSet is what one field manager owns beneath a field. Without an owner, it only tells the structure.
type fieldSet struct {
	*fieldpath.Set
	owner *metav1.ManagedFieldsEntry
}

// fieldsOf describes a live object. Its managedFields tell how the API matches list items, for custom resources too.
// For built-in kinds, withSchema adds the structure of the fields that nobody owns.
func fieldsOf(live *object.Object, withSchema bool) (*field, error) {
	var sets []fieldSet
	for _, entry := range live.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		set := &fieldpath.Set{}
		if err := set.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
			return nil, fmt.Errorf("reading the fields that %s manages: %w", entry.Manager, err)
		}
		sets = append(sets, fieldSet{set, &entry})
		if plain, applied := set.Children.Get(fieldpath.FieldNameElement("stringData")); applied &&
			object.KindOf(live) == object.Secret {
			// Server-side apply records stringData, although the server stores data.
			stored := &fieldpath.Set{}
			*stored.Children.Descend(fieldpath.FieldNameElement("data")) = *plain
			sets = append(sets, fieldSet{stored, &entry})
		}
	}
	content := live.DeepCopy()
	content.SetManagedFields(nil)
	if withSchema && scheme.Scheme.Recognizes(live.GroupVersionKind()) {
		// A server newer than the plugin may have fields that this schema lacks. Then managedFields must do.
		if parsed, err := applyconfigurations.NewTypeConverter(scheme.Scheme).
			ObjectToTyped(content, typed.AllowDuplicates); err == nil {
			set, err := parsed.ToFieldSet()
			if err != nil {
				return nil, err
			}
			sets = append(sets, fieldSet{Set: set})
		}
	}
	root := &field{value: content.Object}
	root.expand(append(sets, metadataStructure()), nil)
	return root, nil
}

// metadataStructure describes the lists that every kind has.
func metadataStructure() fieldSet {
	return fieldSet{Set: fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "finalizers", value.NewValueInterface("")),
		fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", "")),
		fieldpath.MakePathOrDie("metadata", "labels", ""), fieldpath.MakePathOrDie("metadata", "annotations", ""))}
}

// expand makes the children, from the sets that reach beneath the field.
func (f *field) expand(sets []fieldSet, inherited []*metav1.ManagedFieldsEntry) {
	switch content := f.value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(content)) {
			f.children = append(f.children, &field{element: fieldpath.FieldNameElement(name), value: content[name]})
		}
	case []any:
		isSet := f.findKeys(sets)
		f.atomic = !isSet && len(f.keys) == 0
		for i, item := range content {
			element := fieldpath.IndexElement(i)
			if !f.atomic {
				element = f.identify(item)
			}
			f.children = append(f.children, &field{element: element, value: item})
		}
	default:
		f.atomic = true
	}
	if f.atomic {
		inherited = f.owners
	}
	for _, child := range f.children {
		var beneath []fieldSet
		var listed bool
		child.owners = slices.Clip(inherited)
		for _, set := range sets {
			if set.Members.Has(child.element) {
				if listed = true; set.owner != nil {
					child.owners = append(child.owners, set.owner)
				}
			}
			if next, found := set.Children.Get(child.element); found {
				beneath = append(beneath, fieldSet{next, set.owner})
			}
		}
		// A set lists an atomic map as it does an empty one: with nothing beneath it.
		child.atomic = f.atomic || (listed && len(beneath) == 0 && !isEmpty(child.value))
		child.expand(beneath, inherited)
	}
}

// findKeys sets keys from the way in which the sets name a list's items.
func (f *field) findKeys(sets []fieldSet) (isSet bool) {
	see := func(element fieldpath.PathElement) {
		isSet = isSet || element.Value != nil
		if element.Key == nil {
			return
		}
		for _, key := range *element.Key {
			if !slices.Contains(f.keys, key.Name) {
				f.keys = append(f.keys, key.Name)
			}
		}
	}
	for _, set := range sets {
		set.Members.Iterate(see)
		set.Children.Iterate(see)
	}
	return isSet
}

// identify names an item of a list that is not atomic.
func (f *field) identify(item any) fieldpath.PathElement {
	if len(f.keys) == 0 {
		return fieldpath.ValueElement(value.NewValueInterface(item))
	}
	fields, _ := item.(map[string]any)
	var key value.FieldList
	for _, name := range f.keys {
		if found := fields[name]; found != nil {
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface(found)})
		} else if name == "protocol" {
			// Of the keys of built-in lists, only a port's protocol has a default.
			key = append(key, value.Field{Name: name, Value: value.NewValueInterface("TCP")})
		}
	}
	key.Sort()
	return fieldpath.PathElement{Key: &key}
}

// name returns the field's key in its map, or "" for a list's item.
func (f *field) name() string {
	if f.element.FieldName == nil {
		return ""
	}
	return *f.element.FieldName
}

// child returns a field of a map, or nil. The map may be nil too.
func (f *field) child(name string) *field {
	if f == nil {
		return nil
	}
	i, found := slices.BinarySearchFunc(
		f.children,
		fieldpath.FieldNameElement(name),
		func(child *field, wanted fieldpath.PathElement) int {
			return child.element.Compare(wanted)
		},
	)
	if !found {
		return nil
	}
	return f.children[i]
}

// match returns, for each of items, the live item that it stands for, or nil.
// Items that share a key, such as a variable that is listed twice, are matched in order.
func (f *field) match(items []any) []*field {
	matched := make([]*field, len(items))
	if _, isList := f.value.([]any); !isList {
		return matched
	}
	if f.atomic {
		copy(matched, f.children)
		return matched
	}
	free := slices.Clone(f.children)
	take := func(i int, matches func(*field) bool) {
		if at := slices.IndexFunc(free, matches); at >= 0 {
			matched[i] = free[at]
			free = slices.Delete(free, at, at+1)
		}
	}
	for i, item := range items {
		element := f.identify(item)
		take(i, func(live *field) bool { return live.element.Equals(element) })
	}
	// An item may leave a key to its default, which only the server knows.
	for i, item := range items {
		if fields, isMap := item.(map[string]any); isMap && matched[i] == nil && len(f.keys) > 1 {
			take(i, func(live *field) bool {
				return !slices.ContainsFunc(f.keys, func(key string) bool {
					return fields[key] != nil && (live.child(key) == nil || !contains(fields[key], live.child(key).value))
				})
			})
		}
	}
	return matched
}

// walk calls visit for each value in content that has a live field, parents first, while visit returns true.
func (f *field) walk(content any, visit func(value any, live *field) (descend bool)) {
	if f == nil || !visit(content, f) {
		return
	}
	switch content := content.(type) {
	case map[string]any:
		for name, value := range content {
			f.child(name).walk(value, visit)
		}
	case []any:
		for i, live := range f.match(content) {
			live.walk(content[i], visit)
		}
	}
}

// each calls visit for the field and all that is beneath it.
func (f *field) each(visit func(*field)) {
	visit(f)
	for _, child := range f.children {
		child.each(visit)
	}
}

// has reports whether test holds for the field or for any beneath it.
func (f *field) has(test func(*field) bool) bool {
	return test(f) || slices.ContainsFunc(f.children, func(child *field) bool { return child.has(test) })
}

func isWritten(f *field) bool { return f.written }
func isKept(f *field) bool    { return f.kept || (f.filled && !f.defaulted) }

// ownedBy reports whether a field manager owns the field.
func (f *field) ownedBy(manager string) bool {
	return slices.ContainsFunc(f.owners, func(owner *metav1.ManagedFieldsEntry) bool { return owner.Manager == manager })
}

// ownedByOtherThan reports whether any other field manager owns the field.
func (f *field) ownedByOtherThan(manager string) bool {
	return slices.ContainsFunc(f.owners, func(owner *metav1.ManagedFieldsEntry) bool { return owner.Manager != manager })
}

// takenFrom reports whether only other field managers own the field, as after one of them has changed it.
func (f *field) takenFrom(manager string) bool {
	return f != nil && len(f.owners) > 0 && !f.ownedBy(manager)
}

// valuesIn returns the value that obj has in place of each live field.
func (f *field) valuesIn(obj *object.Object) map[*field]any {
	values := map[*field]any{}
	f.walk(obj.Object, func(value any, live *field) bool {
		values[live] = value
		return !live.atomic
	})
	return values
}

// eachWhole calls visit for each atomic field that is not within another, with a path such as .spec.replicas.
func (f *field) eachWhole(path string, visit func(live *field, path string)) {
	if f.atomic {
		visit(f, path)
		return
	}
	for _, child := range f.children {
		child.eachWhole(path+child.element.String(), visit)
	}
}
