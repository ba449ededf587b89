package workflow

import (
	"cmp"
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// forStatus returns as much of a step as its status needs.
func (s *step) forStatus() spec.Step {
	kept := steps.Identity(s.Step)
	kept.Enabled, kept.WaitFor, kept.NoWait, kept.IgnoreDrift = s.Enabled, s.WaitFor, s.NoWait, s.IgnoreDrift
	fields := append(s.kind.RecordedFields(), "enabled", "waitFor", "noWait", "ignoreDrift", "timeout")
	*yamlfile.OriginOf(&kept) = yamlfile.OriginOf(s).Only(fields...)
	return kept
}

// identify finds out which component a step is, and whether it is protected, from just those fields.
// With runCommands, that may run the commands of variables.
func (w *Workflow) identify(ctx context.Context, s *step, runCommands bool) error {
	lookup := w.lenientLookup(ctx)
	if runCommands {
		lookup = w.lookup(ctx)
	}
	protectErr := w.readProtection(s, lookup)
	bare := steps.Identity(s.Step)
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(s).Only("name")
	resolved, err := w.resolve(bare, lookup)
	if err == nil && isIdentified(resolved) {
		s.owner = resolved.Owner
	}
	return cmp.Or(protectErr, err)
}

func (w *Workflow) readProtection(s *step, lookup reference.Lookup) error {
	bare, err := w.resolveField(spec.Step{Protect: s.Protect}, s.Step, "protect", lookup)
	if err == nil && !yamlfile.OriginOf(&bare).IsUnknown("protect") {
		s.protect = &bare.Protect
	}
	return err
}
