package workflow

import (
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// step is one step, from how it is written to its result.
type step struct {
	// Step is as it is written, with its references.
	*load.Step

	// key is its name in a file.
	key  string
	kind steps.Kind

	// leftOut is why it does not run, or "".
	leftOut string
	// isAbsent says that the file wants it gone, whether this run sees to that or not.
	isAbsent, isDisabled bool
	// owner is its component, or "" while that is not known. protect is nil while it is not.
	owner   string
	protect *bool
	// identity is what the record would hold of it, once its owner is known.
	identity spec.Step
	// prepared is the step as far as it can be resolved before any has run. Other steps read it while this one runs.
	prepared *engine.Step
	// ran is the step as it was installed, once it has been.
	ran *engine.Step
	// rows is what the status tables show of it, once Status has looked.
	rows *table.Query

	// result is nil until it has ended. The workflow's mutex guards the fields from here on.
	result *report.Step
	// outputs are unmasked.
	outputs report.Outputs
	// settled says that neither the step nor any that it needs has changed anything, or would.
	settled bool
}

// errorf returns an error that begins with the line of one of the step's fields.
func (s *step) errorf(field, format string, args ...any) error {
	return yamlfile.OriginOf(s).Errorf(field, format, args...)
}

func (s *step) isProtected() bool { return s.protect != nil && *s.protect }

// standsFor reports whether an entry is the step's. Where the component is not known, only the name can tell.
func (s *step) standsFor(e entry) bool {
	return e.isOf(s.Name, s.owner)
}

// written returns the step's settings as the file has them.
func (s *step) written() spec.Step { return s.Step.Step }

func waitsFor(resolved *engine.Step, matches func(field string) bool) bool {
	return slices.ContainsFunc(resolved.Unknown, func(ref reference.Reference) bool { return matches(ref.Field) })
}

// isIdentified reports whether it is known which component a step is.
func isIdentified(resolved *engine.Step) bool {
	return !waitsFor(resolved, steps.KindOf(resolved.Spec).IdentifiesComponent)
}

// canRecord reports whether it is known that a step runs, and on which component.
// To record one that turns out disabled would let destroy remove what the file never installed.
func canRecord(resolved *engine.Step) bool {
	return isIdentified(resolved) && !steps.KindOf(resolved.Spec).OnlyWaits &&
		!waitsFor(resolved, func(field string) bool { return field == "enabled" })
}

// canLoad reports whether a step's files can be read and its chart fetched.
func canLoad(resolved *engine.Step) bool {
	return !waitsFor(resolved, func(field string) bool {
		return field != "enabled" && !strings.HasPrefix(field, "waitFor") && !steps.KindOf(resolved.Spec).IsContent(field)
	})
}
