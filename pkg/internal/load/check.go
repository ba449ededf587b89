package load

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Checker opens a file to validate it. Unlike Open it goes on after a mistake, and takes a value that it cannot get for
// unknown. Its contexts must come from localonly.With.
type Checker struct {
	// Environments holds those to check. A file without any has one, whose name is empty.
	Environments []string

	written *spec.Bootstrap
	options Options
	secrets *redact.Redactor
	// given is read once, since it may come from a pipe.
	given []*layer
	// setByAny holds the variables to which any of the file's environments gives a value.
	setByAny sets.Set[string]
}

// Checked is what a Checker makes of one environment.
type Checked struct {
	// File is nil if a mistake keeps the steps from being known.
	File *File
	// Findings holds the mistakes, and a localonly.Refusal for what was left unchecked. Lookups add to it.
	Findings []error

	setByAny sets.Set[string]
	// lacksVariables says that a file of variables could not be read, so it is not known which have no value.
	lacksVariables bool
}

// NewChecker returns the Checker for the environment that the options name, or else for all.
func NewChecker(
	ctx context.Context,
	written *spec.Bootstrap,
	options Options,
	secrets *redact.Redactor,
) (_ *Checker, err error) {
	c := &Checker{written: written, options: options, secrets: secrets, setByAny: sets.New[string]()}
	if c.given, err = options.Variables.read(); err != nil {
		return nil, err
	}
	c.Environments = slices.Sorted(maps.Keys(written.Environments))
	for _, name := range c.Environments {
		l, main := c.newLoader(name)
		_, _ = l.chooseEnvironment(progress.Muted(ctx), main) // Checking that environment reports what is wrong with it.
		for _, source := range l.fromEnvironment {
			c.setByAny.Insert(slices.Collect(maps.Keys(source.values))...)
		}
	}
	if options.Environment != "" && !slices.Contains(c.Environments, options.Environment) {
		l, main := c.newLoader(options.Environment)
		_, err := l.chooseEnvironment(ctx, main)
		return nil, err
	}
	if options.Environment != "" || len(c.Environments) == 0 {
		c.Environments = []string{options.Environment}
	}
	return c, nil
}

func (c *Checker) newLoader(environment string) (*loader, *scope) {
	l, main := newLoader(c.written, c.options, c.secrets)
	l.Environment, l.given, l.checked = environment, c.given, &Checked{setByAny: c.setByAny}
	return l, main
}

// Open returns the file as one environment has it.
func (c *Checker) Open(ctx context.Context, environment string) *Checked {
	l, main := c.newLoader(environment)
	_ = l.tolerate(main.check(ctx))
	file, err := l.open(ctx, main)
	if err == nil && len(file.Steps)+len(file.Excluded) < maxSteps {
		l.checked.File = file
	} else {
		_ = l.tolerate(errors.Join(err, notChecked(main.origin(), "", "the steps", "the mistakes mended first")))
	}
	return l.checked
}

// tolerate notes an error and returns nil if the file is being validated, and else returns the error.
func (l *loader) tolerate(err error) error {
	if l.checked == nil {
		return err
	}
	l.checked.Findings = append(l.checked.Findings, yamlfile.Split(err)...)
	return nil
}

func notChecked(origin yamlfile.Origin, field, what, needed string) error {
	return origin.Errorf(field, "%s: %w", what, localonly.Refusal(needed))
}

// neededFromOutside says where a variable without a value is meant to get one, or "" if that is a mistake. A plain one
// that another environment sets has been forgotten, and one that none sets is for the command line.
func (v *variable) neededFromOutside() string {
	switch checked := v.scope.checked; {
	case checked == nil:
		return ""
	case v.Env != "":
		return "$" + v.Env
	case checked.lacksVariables:
		return "all of the environment's varFiles"
	case v.isSensitive(), !checked.setByAny.Has(v.name):
		return "a value from --var or --var-file"
	default:
		return ""
	}
}

// leaveUnknown takes a value that validating does without for one that is not known yet, and notes the refusal.
func (r *reader) leaveUnknown(s *scope, ref reference.Reference, err error) reference.Value {
	if ref.Root == reference.Variable && !r.Lenient {
		v := s.variable(ref.Keys[0])
		for v.inherits() {
			v = v.outer
		}
		_ = s.tolerate(v.scope.origin().Errorf("vars."+v.name, "the variable %s: %w", v.name, err))
	}
	return reference.Value{Unknown: true}
}

func isPlaceholder(text string) bool { return strings.Contains(text, reference.UnknownPrefix) }

// ReadDespiteMistakes returns a file that spec.ReadFile has refused, or nil unless all of it could be decoded.
// A Checker finds the same mistakes in it, and goes on to others.
func ReadDespiteMistakes(path string) *spec.Bootstrap {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil
	}
	file := &spec.Bootstrap{}
	origin, mistakes, err := yamlfile.Read(path, text, file, reference.Has)
	if err != nil || len(mistakes) > 0 || file.APIVersion != spec.APIVersion || file.Kind != spec.Kind {
		return nil
	}
	*yamlfile.OriginOf(file), file.Dir = origin, filepath.Dir(path)
	return file
}
