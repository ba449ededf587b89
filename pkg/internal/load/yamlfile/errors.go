package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// LineError is a mistake at a place in a file.
type LineError struct {
	File string
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// InOrder joins errors by file and line, each once: a mistake under an anchor is found at every use.
func InOrder(errs []error) error {
	const most = 50
	var all []error
	seen, files := map[string]bool{}, []string{""}
	placeOf := func(err error) (file, line int) {
		located, ok := errors.AsType[*LineError](err)
		if !ok {
			return 0, 0
		}
		if !slices.Contains(files, located.File) {
			files = append(files, located.File)
		}
		return slices.Index(files, located.File), located.Line
	}
	for _, err := range Split(errors.Join(errs...)) {
		if !seen[err.Error()] {
			placeOf(err)
			seen[err.Error()], all = true, append(all, err)
		}
	}
	slices.SortStableFunc(all, func(a, b error) int {
		fileA, lineA := placeOf(a)
		fileB, lineB := placeOf(b)
		return cmp.Or(cmp.Compare(fileA, fileB), cmp.Compare(lineA, lineB))
	})
	if len(all) > most {
		all = append(all[:most], fmt.Errorf("and %d more", len(all)-most))
	}
	return errors.Join(all...)
}

// Split undoes errors.Join.
func Split(err error) (parts []error) {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return slices.DeleteFunc([]error{err}, func(err error) bool { return err == nil })
	}
	for _, part := range joined.Unwrap() {
		parts = append(parts, Split(part)...)
	}
	return parts
}
