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

// ResolveData is Resolve for the data at a path. What is sensitive in the result is a Secret.
func ResolveData(data any, origin yamlfile.Origin, path string, lookup Lookup, secrets *redact.Redactor) (any, error) {
	r := resolver{origin: origin, lookup: lookup, secrets: secrets, keepsSecrets: true}
	r.walk(reflect.ValueOf(&data).Elem(), path)
	return data, errors.Join(r.errs...)
}

// FindInData is Find for the data at a path.
func FindInData(data any, path string) (found []Reference) {
	_, _ = ResolveData(data, yamlfile.Origin{}, path, func(ref Reference) (Value, error) {
		found = append(found, ref)
		return Value{Unknown: true}, nil
	}, nil)
	return found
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
	// keepsSecrets leaves each Secret in the data that has no particular shape.
	keepsSecrets bool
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
	if secret, isSecret := value.Data.(Secret); isSecret {
		r.secrets.DeclareJoined(secret.Data)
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
	if _, secrets := Reveal(value.Data); len(secrets) > 0 {
		r.secrets.Declare(secrets)
	}
	return value, err
}

func (r *resolver) check(path string, err error) bool {
	for _, part := range yamlfile.Split(err) {
		// One that has a line lies in the variable's own declaration, and many references may lead to it.
		if _, located := errors.AsType[*yamlfile.LineError](part); !located {
			r.errs = append(r.errs, r.origin.Errorf(path, "%w", part))
		} else if !slices.ContainsFunc(r.errs, func(known error) bool { return errors.Is(known, part) }) {
			r.errs = append(r.errs, part)
		}
	}
	return err == nil
}

func (r *resolver) text(text, path string) string {
	value, ok := r.expand(text, path)
	data, _ := Reveal(value.Data)
	resolved, isScalar := AsText(data)
	if ok && !isScalar {
		r.check(path, fmt.Errorf("%s is a map or a list, and %s must be text", text, path))
	}
	return resolved
}

// walk replaces what is at value, which can be set, with a resolved copy.
func (r *resolver) walk(value reflect.Value, path string) {
	// A program may have set the field since the file was read.
	if written, deferred := r.origin.Deferred(path); deferred && (value.IsZero() || value.Kind() == reflect.Struct) {
		errs, unknown := len(r.errs), len(r.unknown)
		data, _ := Reveal(r.untyped(written, path))
		if len(r.errs) == errs && !slices.Contains(r.unknown[unknown:], path) {
			r.check(path, yamlfile.Assign(value, path, data))
		}
		return
	}
	switch kind := value.Kind(); {
	case kind == reflect.Struct:
		r.walkStruct(value, path)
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

// isLeftOut empties a struct whose condition is false, all but that condition.
func (r *resolver) isLeftOut(value reflect.Value, path string) bool {
	for declared, field := range value.Fields() {
		if declared.Tag.Get("expr") != "condition" || field.IsZero() {
			continue
		}
		when, at := field.String(), yamlfile.Field(path, settings.Key(declared))
		if holds, err := r.lookup(Reference{Root: Condition, Keys: []string{when}, Field: at}); !r.check(at, err) ||
			holds.Data == false {
			value.SetZero()
			field.SetString(when)
			return true
		}
	}
	return false
}

func (r *resolver) walkStruct(value reflect.Value, path string) {
	if r.isLeftOut(value, path) {
		return
	}
	for declared, field := range value.Fields() {
		key, errs := settings.Key(declared), len(r.errs)
		at := yamlfile.Field(path, key)
		if key == "" || declared.Tag.Get("expr") != "" {
			continue
		}
		r.walk(field, at)
		if _, deferred := r.origin.Deferred(at); deferred && declared.Tag.Get("optional") == "true" &&
			settings.Field(value.Addr(), "optional").Bool() && IsNoValue(errors.Join(r.errs[errs:]...)) {
			r.errs = r.errs[:errs]
		}
	}
}

func (r *resolver) walkUntyped(value reflect.Value, path string) {
	if data := r.untyped(value.Interface(), path); data == nil {
		value.SetZero()
	} else {
		value.Set(reflect.ValueOf(data))
	}
}

func (r *resolver) untyped(written any, path string) (data any) {
	switch written := written.(type) {
	case nil, Secret:
		return written
	case yamlfile.Layers:
		for _, layer := range written {
			data = yamlfile.Overlay(data, r.untyped(layer, path))
		}
	case string:
		found, _ := r.expand(written, path)
		if data = found.Data; !r.keepsSecrets {
			data, _ = Reveal(data)
		}
	default:
		data = r.copyOf(reflect.ValueOf(written), path).Interface()
	}
	return data
}

func (r *resolver) copyOf(value reflect.Value, path string) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	r.walk(copied, path)
	return copied
}
