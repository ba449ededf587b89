package yamlfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Origin is what a struct cannot hold of the file that it was read from. Its keys are paths such as "steps[0].name".
type Origin struct {
	File  string
	Lines map[string]int
	// Deferred holds the references that stand where the struct has no room for text.
	Deferred map[string]string
}

// Within returns the Origin of the part at path.
func (o Origin) Within(path string) Origin {
	part := Origin{File: o.File, Lines: map[string]int{"": o.Lines[path]}, Deferred: map[string]string{}}
	for key, line := range o.Lines {
		if rest, inside := strings.CutPrefix(key, path+"."); inside {
			part.Lines[rest] = line
			if text, deferred := o.Deferred[key]; deferred {
				part.Deferred[rest] = text
			}
		}
	}
	return part
}

// Errorf returns an error that begins with the place of the field at path, or of the nearest that the file has.
func (o Origin) Errorf(path, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if o.File == "" {
		return err
	}
	for o.Lines[path] == 0 && path != "" {
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return &LineError{File: o.File, Line: max(1, o.Lines[path]), Err: err}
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
func Field(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// Item returns the path of an item in the list at path.
func Item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// Only returns the Origin for a struct that has kept just some of its fields.
func (o Origin) Only(fields ...string) Origin {
	o.Deferred = maps.Clone(o.Deferred)
	maps.DeleteFunc(o.Deferred, func(path, _ string) bool {
		return !slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(path, field) })
	})
	return o
}
