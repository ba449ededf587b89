// Package helmfile turns a helmfile into a bootstrap file. The user's own helmfile program evaluates it, once for each
// environment, and the results are merged into one file.
package helmfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// Options are what helmfile would be given, and where the result goes.
type Options struct {
	// Environments are those to convert. Without any, it is the one that helmfile would take.
	Environments []string
	// Values holds KEY=VALUE for --state-values-set, and ValuesFiles the files for --state-values-file.
	Values, ValuesFiles []string
	// Namespace and Context, if set, are those of every release.
	Namespace, Context string
	// OutputDir is the folder in which the files will be. Without it there is one file, which will be beside the helmfile.
	OutputDir string
}

// Conversion is a bootstrap file, and what there is to say about it. None of it holds a secret.
type Conversion struct {
	// Files holds MainFile and the new files that it refers to, by their paths in the folder.
	Files map[string][]byte
	// Notes names, with file and line, what is not carried over as it is.
	Notes []string
	// Needs names the environment variables and programs from which the file reads its secrets.
	Needs []string
}

// converter holds what the environments share.
type converter struct {
	options Options
	// path is the helmfile's and dir its folder, which the user calls shownDir. The result's paths start at outputDir.
	path, dir, shownDir, outputDir string

	targets     []*target
	helmVersion int
	notes       []string
	sources     map[*state]*source

	variables fields
	names     writer.Names
	// parameters holds the variable for each state value, and withheld the reference for each value that is not written.
	parameters, withheld map[string]string
	readings             []reading
	// everEnabled says of each release, by its place and name, whether its condition holds in any environment.
	everEnabled          map[string]bool
	declaredEnvironments map[string]bool
}

// Convert runs helmfile, and with it the hooks and commands of the helmfile at a path that Find has returned.
func Convert(ctx context.Context, path string, options Options) (*Conversion, error) {
	c, err := newConverter(path, options)
	if err != nil {
		return nil, err
	}
	environments := options.Environments
	if len(environments) == 0 {
		environments = []string{cmp.Or(os.Getenv("HELMFILE_ENVIRONMENT"), "default")}
	}
	for i, environment := range environments {
		if slices.Contains(environments[:i], environment) {
			return nil, fmt.Errorf("the environment %s is named twice", environment)
		}
		targets, err := c.evaluate(ctx, environment)
		if err == nil && len(targets) == 0 {
			err = errors.New("it has no release that is enabled")
		}
		if err != nil {
			return nil, fmt.Errorf("%s, in the environment %s: %w", path, environment, err)
		}
		c.targets = append(c.targets, targets...)
	}
	files, err := c.files()
	if err != nil {
		return nil, err
	}
	c.noteWhatIsLeftOut(environments)
	return &Conversion{Files: files, Notes: c.notes, Needs: c.needs()}, nil
}

func newConverter(path string, options Options) (c *converter, err error) {
	c = &converter{
		options: options, shownDir: filepath.Dir(path), sources: map[*state]*source{}, variables: fields{},
		names: writer.Names{}, parameters: map[string]string{}, withheld: map[string]string{},
		everEnabled: map[string]bool{}, declaredEnvironments: map[string]bool{},
	}
	c.options.ValuesFiles = slices.Clone(options.ValuesFiles)
	c.dir, c.outputDir = c.shownDir, cmp.Or(options.OutputDir, c.shownDir)
	paths := []*string{&c.dir, &c.outputDir}
	for i := range c.options.ValuesFiles {
		paths = append(paths, &c.options.ValuesFiles[i])
	}
	for _, path := range paths {
		if *path, err = resolve(*path); err != nil {
			return nil, err
		}
	}
	c.path = filepath.Join(c.dir, filepath.Base(path))
	return c, nil
}

// resolve returns a path as helmfile prints it: absolute, and without links. Its last parts need not exist yet.
func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		resolved, err = resolve(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

func (c *converter) flags() (flags []string) {
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, name+"="+value)
			}
		}
	}
	add("--state-values-file", c.options.ValuesFiles...)
	add("--state-values-set", c.options.Values...)
	add("--namespace", c.options.Namespace)
	add("--kube-context", c.options.Context)
	return flags
}

// declare returns the name of the variable that has a declaration, which is new unless one has the same.
func (c *converter) declare(name string, declaration fields) string {
	for known, other := range c.variables {
		if same(other, declaration) {
			return known
		}
	}
	name = c.names.Variable(name)
	c.variables[name] = declaration
	return name
}

// refer is declare for a reference.
func (c *converter) refer(name string, declaration fields) string {
	return "${var." + c.declare(name, declaration) + "}"
}

// relative returns a path from the folder of the result.
func (c *converter) relative(path string) string {
	if relative, err := filepath.Rel(c.outputDir, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}

// explicit keeps a path from being taken for the name of a chart in a repository, or of a program on PATH.
func explicit(path string) string {
	if strings.HasPrefix(path, ".") && strings.Contains(path, "/") || filepath.IsAbs(path) {
		return path
	}
	return "./" + path
}

// pathOf returns a path of a state's as the bootstrap file has it.
func (c *converter) pathOf(s *state, path string) string {
	if !filepath.IsAbs(path) {
		path = c.relative(filepath.Join(s.dir(), path))
	}
	return writer.Escape(path)
}
