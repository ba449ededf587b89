// Package load turns what a bootstrap file says into what it means for one run: its environment, its included files,
// its variables, and the steps that its defaults, when and forEach make. The references within a step stay, since
// a step may not run, or may have to wait for outputs.
package load

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/expression"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/program"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Options are what a run chooses from outside the file.
type Options struct {
	Environment string
	Variables   Given
	// Target is the cluster that the user has chosen. The environment's context takes the place of its own.
	Target program.Target
	// Lenient runs no command for a variable, and passes over the conditions and loops that would need one.
	Lenient bool
}

// File is a bootstrap file with all that it includes. Nothing in it is safe for concurrent use.
type File struct {
	// Head has the main file's own fields, with their references replaced and their defaults set.
	Head *spec.Bootstrap
	// Heads has Head, and the same for each included file whose steps count.
	Heads []*spec.Bootstrap
	// WrittenName is the name with its references, and so the same in every environment.
	WrittenName string
	// Environment and Context are empty for a file without environments.
	Environment, Context string
	// Wave is the environment's place in the order of a rollout.
	Wave int
	// Required holds what the files and the environment require of the cluster.
	Required []spec.RequireCluster
	// Steps has the steps of included files before those of the file that includes them.
	Steps []*Step
	// ListsSteps says that the main file has steps or includes, if only an empty list of them.
	ListsSteps bool
	// Excluded holds the steps whose when is false.
	Excluded []*Step

	names *names
	// loops holds the steps that have forEach, as they are written.
	loops []*Step
}

// Definition returns what the file says of a step of a name and a kind, or nil. It may be excluded, or be the instance
// for a key that its forEach no longer has, and then has no each.value.
func (f *File) Definition(name, kind string) *Step {
	for _, step := range slices.Concat(f.Steps, f.Excluded) {
		if step.Name == name && step.Type() == kind {
			return step
		}
	}
	var found *Step
	for _, loop := range f.loops {
		key, isInstance := strings.CutPrefix(name, loop.Name+"-")
		if isInstance && loop.Type() == kind && len(validation.IsDNS1123Label(name)) == 0 &&
			(found == nil || len(key) < len(found.key)) {
			former := *loop
			former.Name, former.key, former.each, found = name, key, map[string]any{"key": key}, &former
		}
	}
	return found
}

// Named returns the steps that a name stands for: one step, the instances of one with forEach, or the steps of a
// named include. For a step whose when is false, that is none.
func (f *File) Named(name string) (steps []string, known bool) {
	found := f.names.find(name)
	if found == nil {
		return nil, false
	}
	return found.steps, true
}

// Names returns all that Named knows.
func (f *File) Names() []string { return f.names.all() }

// loader holds what all the files of one run share.
type loader struct {
	Options

	file        *File
	secrets     *redact.Redactor
	expressions expression.Evaluator
	// root is the main file's folder.
	root   string
	scopes []*scope

	// environment is what ${environment...} refers to. It is nil for a file without environments.
	environment map[string]any
	// fromEnvironment and given hold the values for variables, of which later ones win.
	fromEnvironment, given []*layer

	values                   map[valueKey]result
	valuesSize, includedSize int

	// checked is nil unless the file is being validated.
	checked *Checked
}

// Open reads the included files, and checks all that can be checked without the variables that only steps use.
// It does not change the file.
func Open(ctx context.Context, written *spec.Bootstrap, options Options, secrets *redact.Redactor) (*File, error) {
	l, main := newLoader(written, options, secrets)
	err := main.check(ctx)
	if err == nil {
		l.given, err = options.Variables.read()
	}
	if err != nil {
		return nil, err
	}
	return l.open(ctx, main)
}

func newLoader(written *spec.Bootstrap, options Options, secrets *redact.Redactor) (l *loader, main *scope) {
	l = &loader{
		Options: options, file: &File{WrittenName: written.Name, names: newNames(nil, "")}, secrets: secrets,
		root: written.Dir, values: map[valueKey]result{},
	}
	if main = l.newScope(nil, written, l.file.names); main.origin().IsFromFile() {
		main.source, _ = os.Stat(main.origin().FileName())
	}
	return l, main
}

func (l *loader) open(ctx context.Context, main *scope) (*File, error) {
	environment, err := l.chooseEnvironment(ctx, main)
	if err != nil {
		return nil, err
	}
	// A misspelt name is the better explanation for a variable that has no value.
	err = l.expand(ctx, main, environment)
	if len(main.file.Include) == 0 || (err == nil && !l.file.names.gaps.unread) {
		err = cmp.Or(l.tolerate(l.checkGivenNames()), err)
	}
	if err == nil {
		err = l.link(ctx)
	}
	if err != nil {
		return nil, yamlfile.InOrder([]error{err})
	}
	l.file.Head, l.file.ListsSteps = main.head, main.file.Steps != nil || len(main.file.Include) > 0
	return l.file, nil
}

// expand adds the steps of a file and of those that it includes.
func (l *loader) expand(ctx context.Context, s *scope, environment *spec.Environment) error {
	if err := s.resolveHead(ctx, environment); err != nil {
		return err
	}
	var errs []error
	for _, include := range s.file.Include {
		err := l.include(ctx, s, include)
		s.names.gaps.unread = s.names.gaps.unread || err != nil
		errs = append(errs, l.tolerate(err))
	}
	for _, written := range s.steps {
		err := l.addStep(ctx, s, written)
		if err != nil && l.checked != nil {
			s.names.leaveUndecided(written)
		}
		errs = append(errs, l.tolerate(err))
	}
	return errors.Join(errs...)
}
