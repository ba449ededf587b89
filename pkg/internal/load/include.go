package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// The limits on included files. A file counts each time that it is included.
const (
	maxIncludeDepth = 16
	maxIncludes     = 2000
	maxIncludedSize = 32 << 20
)

// include adds the steps of the files that one entry of a file's include names.
func (l *loader) include(ctx context.Context, parent *scope, written spec.Include) error {
	origin := *yamlfile.OriginOf(&written)
	entry := written
	entry.Vars = nil
	entry, err := reference.Resolve(entry, parent.early(ctx, nil), l.secrets)
	if err != nil {
		return err
	}
	if l.checked != nil && isPlaceholder(entry.Path+entry.Name) {
		return notChecked(origin, "path", "the included file", "all variables of its path and its name")
	}
	names := parent.names
	if written.Name != "" {
		if len(validation.IsDNS1123Label(entry.Name)) > 0 {
			return origin.Errorf("name", "include: the name %q is not a DNS label", entry.Name)
		}
		names = newNames(names, entry.Name)
		names.enclosing() // Its name is known even if it has no steps.
	}
	excluded := parent.excluded
	if !excluded {
		holds, err := parent.holds(ctx, nil, origin, written.When)
		if excluded = !holds; err != nil {
			return err
		}
	}
	paths, err := parent.match(entry.Path)
	if excluded && errors.Is(err, fs.ErrNotExist) {
		return nil // As with a file for each environment, which only some have.
	} else if err != nil {
		return origin.Errorf("path", "include: %w", err)
	}
	var errs []error
	passed, taken := &layer{values: written.Vars, origin: origin.Within("vars"), writtenIn: parent}, sets.New[string]()
	for _, path := range paths {
		s, err := l.readIncluded(parent, path, names)
		if _, located := errors.AsType[*yamlfile.LineError](err); err != nil && !located {
			return origin.Errorf("path", "include: %w", err)
		}
		if err == nil {
			s.excluded = excluded
			taken.Insert(s.pass(passed)...)
			err = l.tolerate(s.check(ctx))
		}
		if err == nil {
			err = l.expand(ctx, s, nil)
		}
		if errs = append(errs, err); len(l.scopes) > maxIncludes || l.includedSize > maxIncludedSize {
			break
		}
	}
	for _, name := range slices.Sorted(maps.Keys(written.Vars)) {
		if !taken.Has(name) && errors.Join(errs...) == nil {
			return origin.Errorf("vars."+name, "%s neither declares nor inherits a variable %q%s", entry.Path, name,
				suggest.Hint(name, l.scopes[len(l.scopes)-1].variableNames()))
		}
	}
	return errors.Join(errs...)
}

// pass gives the variables of an included file their values, and returns the names that it knows.
func (s *scope) pass(passed *layer) (taken []string) {
	for name := range passed.values {
		if outer := s.parent.variable(name); s.variables[name] == nil && outer != nil {
			s.variables[name] = &variable{name: name, scope: s, outer: outer}
		}
		if v := s.variables[name]; v != nil {
			v.passed, taken = passed, append(taken, name)
		}
	}
	return taken
}

// match returns the files of a path or a pattern, as seen from the scope's folder. A pattern never matches its own
// file.
func (s *scope) match(pattern string) ([]string, error) {
	if _, err := os.Stat(settings.Anchored(s.dir(), pattern)); err == nil || !strings.ContainsAny(pattern, "*?[{") {
		return []string{pattern}, err
	}
	base, rest := doublestar.SplitPattern(path.Clean(filepath.ToSlash(pattern)))
	folder := settings.Anchored(s.dir(), base)
	matches, err := doublestar.Glob(os.DirFS(folder), rest, doublestar.WithFailOnIOErrors(), doublestar.WithNoHidden())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	slices.Sort(matches)
	var paths []string
	for _, match := range matches {
		// A link that leads nowhere stays, to be an error.
		if info, err := os.Stat(filepath.Join(folder, match)); err != nil || (!info.IsDir() && !os.SameFile(info, s.source)) {
			paths = append(paths, filepath.Join(base, match))
		}
	}
	if len(paths) == 0 {
		return nil, noMatchError(pattern)
	}
	return paths, nil
}

type noMatchError string

func (e noMatchError) Error() string { return string(e) + " matches no file" }
func (noMatchError) Unwrap() error   { return fs.ErrNotExist }

func (l *loader) readIncluded(parent *scope, path string, names *names) (*scope, error) {
	name := settings.Anchored(parent.dir(), path)
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	chain := []string{name}
	for at := range parent.outward() {
		if chain = slices.Insert(chain, 0, at.origin().FileName()); os.SameFile(info, at.source) {
			return nil, fmt.Errorf("the files include each other: %s", strings.Join(chain, " -> "))
		}
	}
	if info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name its files, as in %s", name, filepath.Join(path, "*.yaml"))
	}
	text, err := textfile.ReadFile(name)
	switch l.includedSize += len(text); {
	case err != nil:
		return nil, err
	case len(chain) > maxIncludeDepth+1:
		return nil, fmt.Errorf("includes are nested deeper than the limit of %d", maxIncludeDepth)
	case len(l.scopes) > maxIncludes || l.includedSize > maxIncludedSize:
		return nil, fmt.Errorf("the included files pass the limit of %d files or %d MiB", maxIncludes, maxIncludedSize>>20)
	}
	dir := settings.Anchored(parent.origin().Dir("", ""), filepath.Dir(path))
	file, err := decodeIncluded(yamlfile.File{Name: name, Dir: dir}, text)
	if err != nil {
		return nil, err
	}
	s := l.newScope(parent, file, names)
	s.source = info
	return s, nil
}

func decodeIncluded(source yamlfile.File, text []byte) (*spec.Bootstrap, error) {
	if sops.IsEncrypted(text) {
		return nil, fmt.Errorf("%s is encrypted with SOPS, which only values, variables and manifests can be", source.Name)
	}
	file := &spec.Bootstrap{}
	origin, mistakes, err := yamlfile.ReadFrom(source, text, file, reference.Has)
	if err != nil {
		return nil, err
	}
	origin.IsPart = true
	*yamlfile.OriginOf(file) = origin
	switch {
	case cmp.Or(file.APIVersion, spec.APIVersion) != spec.APIVersion || cmp.Or(file.Kind, spec.Kind) != spec.Kind:
		return nil, origin.Errorf("apiVersion",
			"this is not a bootstrap file, whose head is apiVersion: %s and kind: %s, or is left out", spec.APIVersion,
			spec.Kind)
	case len(file.Environments) > 0:
		mistakes = append(mistakes, origin.Errorf("environments", "only the main file can have environments"))
	case file.Steps == nil && len(file.Include) == 0 && len(mistakes) == 0:
		mistakes = append(mistakes,
			origin.Errorf("steps", "the file has no steps, as if it had been cut off; write steps: [] "+
				"if that is meant. Its variables, defaults and repositories count only for its own steps and includes"))
	}
	return file, yamlfile.InOrder(mistakes)
}
