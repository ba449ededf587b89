package engine

import "context"

// Checker is a Component whose inputs can be read one by one, so that a mistake in one does not hide the next.
type Checker interface {
	Inputs(env *Env) []Input
	// AsksCluster reports whether its objects may depend on what the cluster has. It needs Load.
	AsksCluster() bool
}

// Input is one of the things that Load reads.
type Input struct {
	// Field names it in the step, as in "release.valuesFiles[0]".
	Field string
	// Needs holds the fields whose values must be known to read it. Without any, that is Field.
	Needs []string
	Read  func(context.Context) error
}

// EachInput calls visit for each input of a step whose component is a Checker. The errors of read are masked.
func (r *Runner) EachInput(ctx context.Context, step *Step, visit func(input Input, read func() error)) {
	checker, isChecker := step.Component.(Checker)
	if !isChecker {
		return
	}
	run := r.begin(ctx, step)
	defer run.stop(nil)
	for _, input := range checker.Inputs(run.env) {
		visit(input, func() error {
			return r.Masked(run.timed(func(ctx context.Context) error { return input.Read(step.LoadContext(ctx)) }))
		})
	}
}
