package reference

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/yamlfile"
)

// Resolve returns a deep copy of a struct with its references replaced, and tells
// secrets of every value that a sensitive one went into. Where a value is unknown,
// a text gets a placeholder and any other field stays unset.
func Resolve[T any](original T, origin yamlfile.Origin, lookup Lookup, secrets *redact.Redactor) (T, error) {
	r := resolver{origin: origin, lookup: lookup, secrets: secrets}
	resolved := original
	r.walk(reflect.ValueOf(&resolved).Elem(), "")
	return resolved, errors.Join(r.errs...)
}

// In returns the references in a struct.
func In[T any](original T, origin yamlfile.Origin) []Reference {
	var found []Reference
	_, _ = Resolve(original, origin, func(ref Reference) (Value, error) {
		found = append(found, ref)
		return Value{Unknown: true}, nil
	}, nil)
	return found
}

type resolver struct {
	origin  yamlfile.Origin
	lookup  Lookup
	secrets *redact.Redactor
	errs    []error
}

func (r *resolver) expand(text, path string) (Value, bool) {
	value, err := expand(text, path, r.lookup)
	if value.Sensitive {
		r.secrets.AddValue(value.Data)
	}
	return value, r.check(path, err)
}

func (r *resolver) check(path string, err error) bool {
	if located := (*yamlfile.LineError)(nil); errors.As(err, &located) {
		r.errs = append(r.errs, err) // It lies in the variable's own declaration.
	} else if err != nil {
		r.errs = append(r.errs, r.origin.Errorf(path, "%w", err))
	}
	return err == nil
}

func (r *resolver) text(text, path string) string {
	value, ok := r.expand(text, path)
	resolved, isScalar := asText(value.Data)
	if ok && !isScalar {
		r.check(path, fmt.Errorf("%s is a map or a list, and %s must be text", text, path))
	}
	return resolved
}

// walk replaces what is at value, which can be set, with a resolved copy.
func (r *resolver) walk(value reflect.Value, path string) {
	if text, deferred := r.origin.Deferred[path]; deferred {
		if found, ok := r.expand(text, path); ok && !found.Unknown {
			r.check(path, yamlfile.Assign(value, path, found.Data))
		}
		return
	}
	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		for _, setting := range settings.Of(value.Type()) {
			r.walk(value.FieldByIndex(setting.Index), yamlfile.Field(path, setting.Key))
		}
	case value.IsZero():
	case kind == reflect.String:
		value.SetString(r.text(value.String(), path))
	case kind == reflect.Pointer:
		value.Set(r.copyOf(value.Elem(), path).Addr())
	case kind == reflect.Interface:
		r.walkShapeless(value, path)
	case kind == reflect.Slice:
		items := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		for i := range value.Len() {
			items.Index(i).Set(r.copyOf(value.Index(i), yamlfile.Item(path, i)))
		}
		value.Set(items)
	case kind == reflect.Map:
		entries, keys := reflect.MakeMap(value.Type()), value.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			at := yamlfile.Field(path, key.String())
			entries.SetMapIndex(reflect.ValueOf(r.text(key.String(), at)), r.copyOf(value.MapIndex(key), at))
		}
		value.Set(entries)
	}
}

func (r *resolver) walkShapeless(value reflect.Value, path string) {
	text, isText := reflect.TypeAssert[string](value.Elem())
	if !isText {
		value.Set(r.copyOf(value.Elem(), path))
	} else if found, _ := r.expand(text, path); found.Data == nil {
		value.SetZero()
	} else {
		value.Set(reflect.ValueOf(found.Data))
	}
}

func (r *resolver) copyOf(value reflect.Value, path string) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	r.walk(copied, path)
	return copied
}
