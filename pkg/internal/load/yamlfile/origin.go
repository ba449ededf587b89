package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// Origin is what a struct cannot hold of the files that it was read from: their names, folders and lines, and the
// references that stand where it has no room for text. The zero Origin is that of a struct that a program has built.
// A path names a field from the struct down, as in "steps[0].name".
type Origin struct {
	places map[string]place
	// deferred and places are shared by all parts of a file; base is the path of this one.
	deferred map[string]any
	base     string
	// only, unless nil, holds the fields that the struct has kept.
	only []string
	// without holds the fields whose references have been replaced ahead of the others.
	without []string
	// isResolved says that the references have been replaced. unknown holds the fields that still lack a value.
	isResolved bool
	unknown    []string
	// inherited holds the fields that come from defaults, and layered those that are Layers.
	inherited []inheritance
	layered   map[string]Layers
	// defaults holds all that it has been merged with, in order. Earlier ones win.
	defaults []*Origin

	// IsPart says that a bootstrap file's steps may use what other files declare.
	IsPart bool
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

// Without returns the Origin for a struct in which some fields have had their references replaced.
func (o Origin) Without(fields ...string) Origin {
	o.without = fields
	return o
}

// Deferred returns the reference, or the Layers, that stand for a field that is not text.
func (o Origin) Deferred(path string) (written any, found bool) {
	if len(o.deferred)+len(o.inherited)+len(o.layered) == 0 || o.isResolved || slices.Contains(o.without, path) ||
		o.only != nil && !slices.ContainsFunc(o.only, func(field string) bool { return isWithin(path, field) }) {
		return nil, false
	}
	if layers, found := o.layered[path]; found {
		return layers, true
	}
	if from, isInherited := o.sourceOf(path); isInherited {
		return from.Deferred(path)
	}
	written, found = o.deferred[Field(o.base, path)]
	return written, found
}

// Resolved returns the Origin for a struct whose references have been replaced, but for those in the unknown fields.
func (o Origin) Resolved(unknown []string) Origin {
	o.isResolved, o.unknown = true, unknown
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

// Dir returns the folder of the file that has the field at path. root is that of the file that the user named.
func (o Origin) Dir(root, path string) string {
	if at := o.placeOf(path); at.file != nil {
		return settings.Anchored(root, at.file.Dir)
	}
	return root
}

// FileName returns what errors call the struct's file, or "".
func (o Origin) FileName() string { return cmp.Or(o.placeOf("").file, &File{}).Name }

// Elsewhere returns ", in FILE:LINE" for a struct that is in another file than other, and else "".
func (o Origin) Elsewhere(other Origin) string {
	if at := o.placeOf(""); at.file != nil && at.file != other.placeOf("").file {
		return fmt.Sprintf(", in %s:%d", at.file.Name, at.line)
	}
	return ""
}

// Written returns what the file has at path, or nil.
func (o Origin) Written(path string) *Node {
	if from, isInherited := o.sourceOf(path); isInherited {
		return from.Written(path)
	}
	return o.places[Field(o.base, path)].value
}

func (o Origin) placeOf(path string) place {
	if from, isInherited := o.sourceOf(path); isInherited {
		return from.placeOf(path)
	}
	for path = Field(o.base, path); ; path = path[:max(0, strings.LastIndexAny(path, ".["))] {
		if at, found := o.places[path]; found || path == "" {
			return at
		}
	}
}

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
