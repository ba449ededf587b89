package engine

import "context"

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
