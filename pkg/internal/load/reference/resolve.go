package reference

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// holder is a pointer to a struct that knows where it was read from.
type holder[T any] interface {
	*T
	yamlfile.Holder
}

// Resolve returns a deep copy of a struct with its references replaced, and tells
// secrets of every value that a sensitive one went into. Where a value is unknown,
// a text gets a placeholder and any other field stays unset; the copy's Origin knows those fields.
func Resolve[T any, P holder[T]](original T, lookup Lookup, secrets *redact.Redactor) (T, error) {
	resolved := original
	origin := yamlfile.OriginOf(P(&resolved))
	r := resolver{origin: *origin, lookup: lookup, secrets: secrets}
	r.walk(reflect.ValueOf(&resolved).Elem(), "")
	*origin = origin.Resolved(r.unknown)
	return resolved, errors.Join(r.errs...)
}

// Find returns the references in a struct, and what Resolve makes of it while all of them are unknown.
func Find[T any, P holder[T]](original T) (found []Reference, blank T) {
	blank, _ = Resolve[T, P](original, func(ref Reference) (Value, error) {
		found = append(found, ref)
		return Value{Unknown: true}, nil
	}, nil)
	return found, blank
}

type resolver struct {
	origin  yamlfile.Origin
	lookup  Lookup
	secrets *redact.Redactor
	// visit, if set, sees each text as it is written.
	visit   func(text, path string)
	unknown []string
	errs    []error
	// size is that of all values that have been put in.
	size int
}

func (r *resolver) expand(text, path string) (Value, bool) {
	if r.visit != nil {
		r.visit(text, path)
	}
	value, err := expand(text, path, r.boundedLookup)
	if value.Sensitive {
		r.secrets.Declare(value.Data)
	}
	if value.Unknown {
		r.unknown = append(r.unknown, path)
	}
	return value, r.check(path, err)
}

// boundedLookup counts each use of a value anew, since variables that repeat each other grow without bound.
func (r *resolver) boundedLookup(ref Reference) (Value, error) {
	if r.size > MaxSize {
		return Value{}, nil // The error has been noted.
	}
	value, err := r.lookup(ref)
	if r.size += Size(value.Data); r.size > MaxSize {
		return Value{}, fmt.Errorf("%s: with its references replaced, this passes the limit of %d MiB", ref, MaxSize>>20)
	}
	return value, err
}

// MaxSize bounds the values that go into one step or one variable.
const MaxSize = 32 << 20

// Size returns about how much memory a copy of a value takes.
func Size(value any) int {
	size := 32
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += Size(item)
		}
	case map[string]any:
		for key, item := range value {
			size += Size(key) + Size(item)
		}
	}
	return size
}

// addOnce keeps an error that many references lead to from being repeated for each.
func (r *resolver) addOnce(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			r.addOnce(part)
		}
	} else if !slices.ContainsFunc(r.errs, func(known error) bool { return errors.Is(known, err) }) {
		r.errs = append(r.errs, err)
	}
}

func (r *resolver) check(path string, err error) bool {
	if _, located := errors.AsType[*yamlfile.LineError](err); located {
		r.addOnce(err) // It lies in the variable's own declaration.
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
	// A program may have set the field since the file was read.
	if text, deferred := r.origin.Deferred(path); deferred && (value.IsZero() || value.Kind() == reflect.Struct) {
		if found, ok := r.expand(text, path); ok && !found.Unknown {
			r.check(path, yamlfile.Assign(value, path, found.Data))
		}
		return
	}
	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		for declared, field := range value.Fields() {
			if key := settings.Key(declared); key != "" {
				r.walk(field, yamlfile.Field(path, key))
			}
		}
	case value.IsZero():
	case kind == reflect.String:
		value.SetString(r.text(value.String(), path))
	case kind == reflect.Pointer:
		value.Set(r.copyOf(value.Elem(), path).Addr())
	case kind == reflect.Interface:
		r.walkUntyped(value, path)
	case kind == reflect.Slice:
		items := reflect.MakeSlice(value.Type(), value.Len(), value.Len())
		for i := range value.Len() {
			items.Index(i).Set(r.copyOf(value.Index(i), yamlfile.Item(path, i)))
		}
		value.Set(items)
	case kind == reflect.Map:
		r.walkMap(value, path)
	}
}

func (r *resolver) walkMap(value reflect.Value, path string) {
	entries, keys := reflect.MakeMap(value.Type()), value.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		at, item := yamlfile.Field(path, key.String()), value.MapIndex(key)
		if key.Kind() == reflect.String {
			key = reflect.ValueOf(r.text(key.String(), at)).Convert(key.Type())
		}
		// Placeholders may be alike where the values will differ.
		if entries.MapIndex(key).IsValid() && !slices.Contains(r.unknown, at) && len(r.errs) == 0 {
			r.check(at, fmt.Errorf("%s has the key %q twice", path, key))
		}
		entries.SetMapIndex(key, r.copyOf(item, at))
	}
	value.Set(entries)
}

func (r *resolver) walkUntyped(value reflect.Value, path string) {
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
