package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Origin is what a struct cannot hold of the files that it was read from: their names, folders and lines, and the
// references that stand where it has no room for text. The zero Origin is that of a struct that a program has built.
// A path names a field from the struct down, as in "steps[0].name".
type Origin struct {
	places map[string]place
	// deferred and places are shared by all parts of a file; base is the path of this one.
	deferred map[string]string
	base     string
	// only, unless nil, holds the fields that the struct has kept.
	only []string
	// unknown holds the fields that still lack a value.
	unknown []string
}

// Located gives an Origin to the struct that embeds it. Embedded under an
// unexported alias, it adds nothing to what that struct exports.
type Located struct{ origin Origin }

func (l *Located) located() *Origin { return &l.origin }

// Holder is a pointer to a struct that embeds Located.
type Holder interface{ located() *Origin }

// OriginOf returns a struct's Origin, which may be assigned to.
func OriginOf(holder Holder) *Origin { return holder.located() }

// Within returns the Origin of the part at path.
func (o Origin) Within(path string) Origin {
	o.base = Field(o.base, path)
	return o
}

// Only returns the Origin for a struct that has kept just some of its fields.
func (o Origin) Only(fields ...string) Origin {
	o.only = fields
	return o
}

// Deferred returns the reference that stands in the file for a field that is not text.
func (o Origin) Deferred(path string) (reference string, found bool) {
	if len(o.deferred) == 0 ||
		o.only != nil && !slices.ContainsFunc(o.only, func(field string) bool { return isWithin(path, field) }) {
		return "", false
	}
	reference, found = o.deferred[Field(o.base, path)]
	return reference, found
}

// Resolved returns the Origin for a struct whose references have been replaced, but for those in the unknown fields.
func (o Origin) Resolved(unknown []string) Origin {
	o.deferred, o.unknown = nil, unknown
	return o
}

// IsFromFile reports whether the struct was read, and not built by a program.
func (o Origin) IsFromFile() bool { return len(o.places) > 0 }

// IsUnknown reports whether the field at path, or a part of it, still lacks its value.
func (o Origin) IsUnknown(path string) bool {
	return slices.ContainsFunc(o.unknown, func(field string) bool { return isWithin(field, path) })
}

// Errorf returns an error that begins with the place of the field at path, or of the nearest that the file has.
func (o Origin) Errorf(path, format string, args ...any) error {
	return o.placeOf(path).errorf(format, args...)
}

// Dir returns the File.Dir of the file that has the field at path.
func (o Origin) Dir(path string) string {
	if at := o.placeOf(path); at.file != nil {
		return at.file.Dir
	}
	return ""
}

func (o Origin) placeOf(path string) place {
	for path = Field(o.base, path); ; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
		if at, found := o.places[path]; found || path == "" {
			return at
		}
	}
}

// LineError is a mistake at a place in a file.
type LineError struct {
	File string
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Field returns the path of a key in the map or struct at path.
func Field(path, key string) string {
	if path == "" || key == "" {
		return path + key
	}
	return path + "." + key
}

// Item returns the path of an item in the list at path.
func Item(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// isWithin reports whether path is that of field, or of a part of it.
func isWithin(path, field string) bool {
	rest, found := strings.CutPrefix(path, field)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
