package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// Checker is a Component whose inputs can be read one by one, so that a mistake in one does not hide the next.
type Checker interface {
	Parts(env *Env) []Part
	// AsksCluster reports whether its objects may depend on what the cluster has. It needs Load.
	AsksCluster() bool
}

// Part is one of the things that Load reads.
type Part struct {
	// Field names it in the step, as in "release.valuesFiles[0]".
	Field string
	// Needs holds the fields whose values must be known to read it. Without any, that is Field.
	Needs []string
	Read  func(context.Context) error
}

// EachPart calls visit for each part of a step whose component is a Checker. The errors of read are masked.
func (r *Runner) EachPart(ctx context.Context, step *Step, visit func(part Part, read func() error)) {
	checker, isChecker := step.Component.(Checker)
	if !isChecker {
		return
	}
	run := r.begin(ctx, step)
	defer run.stop(nil)
	for _, part := range checker.Parts(run.env) {
		visit(part, func() error {
			return r.Masked(run.timed(func(ctx context.Context) error { return part.Read(step.LoadContext(ctx)) }))
		})
	}
}

// IsKnown reports whether a step has the values that it takes to read the part.
func (p Part) IsKnown(step *Step) bool {
	origin := yamlfile.OriginOf(&step.Spec)
	return !slices.ContainsFunc(p.Needs, origin.IsUnknown) && (p.Needs != nil || !origin.IsUnknown(p.Field))
}

// Downloader is a Component whose Load gets sources that a lock covers.
type Downloader interface {
	// Downloads returns a part for each field that may name one. Reading those runs and decrypts nothing.
	Downloads(env *Env) []Part
}

// Download gets a step's sources, and nothing else that it reads. It returns the fields that are not known yet.
// The error is masked.
func (r *Runner) Download(ctx context.Context, step *Step) (unknown []string, err error) {
	downloader, downloads := step.Component.(Downloader)
	if !downloads {
		return nil, nil
	}
	run := r.begin(ctx, step)
	defer run.stop(nil)
	var errs []error
	for _, part := range downloader.Downloads(run.env) {
		if !part.IsKnown(step) {
			unknown = append(unknown, part.Field)
			continue
		}
		errs = append(errs, run.timed(func(ctx context.Context) error { return part.Read(step.LoadContext(ctx)) }))
	}
	return unknown, r.Masked(errors.Join(errs...))
}
