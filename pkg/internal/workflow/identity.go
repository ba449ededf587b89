package workflow

import (
	"cmp"
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// forStatus returns as much of a step as its status needs.
func (s *step) forStatus() spec.Step {
	kept := steps.Identity(s.written())
	kept.Enabled, kept.WaitFor, kept.NoWait, kept.IgnoreDrift = s.Enabled, s.WaitFor, s.NoWait, s.IgnoreDrift
	fields := append(s.kind.RecordedFields(), "enabled", "waitFor", "noWait", "ignoreDrift", "timeout")
	*yamlfile.OriginOf(&kept) = yamlfile.OriginOf(s).Only(fields...)
	return kept
}

// identify finds out which component a step is, and whether it is protected, from just those fields.
// With runCommands, that may run the commands of variables.
func (w *Workflow) identify(ctx context.Context, s *step, runCommands bool) error {
	access := w.lenient()
	if runCommands {
		access = w.strict()
	}
	protectErr := w.readProtection(ctx, s, access)
	if s.kind.OnlyWaits {
		return protectErr
	}
	bare := steps.Identity(s.written())
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(s).Only("name")
	resolved, err := w.resolve(ctx, s, bare, access)
	if err == nil && isIdentified(resolved) {
		s.owner, s.identity = resolved.Owner, steps.Identity(resolved.Spec)
	}
	return cmp.Or(protectErr, err)
}

func (w *Workflow) readProtection(ctx context.Context, s *step, access load.Access) error {
	bare, err := w.resolveField(ctx, s, spec.Step{Protect: s.Protect}, "protect", access)
	if err == nil && !yamlfile.OriginOf(&bare).IsUnknown("protect") {
		s.protect = &bare.Protect
	}
	return err
}
