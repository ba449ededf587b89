package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Step is a Component with the settings that every kind of step has.
type Step struct {
	// Spec has its defaults set.
	Spec      spec.Step
	Component Component
	// Type, if set, is what reports call a step that has no settings of a kind.
	Type      string
	Namespace string
	// Owner identifies the component among all in the cluster.
	Owner string
	// FollowsChanges says that steps before this one change the cluster. A preview of it is then a PreviewLater.
	FollowsChanges bool
	// Unknown holds the references that have no value yet. Spec has placeholders for them.
	Unknown []reference.Reference
	// Mirrors holds the imageMirrors of the step's file.
	Mirrors images.Mirrors
	// LoadContext, if set, adds what the step's bootstrap file says to the context in which the step reads its inputs.
	LoadContext func(context.Context) context.Context
	// BareNamespace is set by a preview, to the namespace that the step creates if it is missing, and else leaves alone.
	BareNamespace string
	// RunsAgain says that the step has run already in this run, and now sees to what it had to postpone.
	RunsAgain bool
	// Pruning says that a removal is a prune, which deletes no PersistentVolumeClaim.
	Pruning bool
	// MayNotHaveStarted says that the step is recorded, and may never have touched its component.
	MayNotHaveStarted bool
	// Others, if set, returns what other components have and want, for a run by the given runner.
	Others func(*Runner) remove.Others
	// Begin, if set, is called once the step has a plan, before its first write. It reports whether it had to wait for
	// another run.
	Begin func(ctx context.Context, writes bool) (waited bool, err error)

	loaded bool
	// executed holds the plans that may have written, in an atomic run.
	executed []*Plan
	// warnings outlast Load, which may run long before the rest.
	warnings []string
}

// KnownAfter names the steps whose outputs are Unknown.
func (s *Step) KnownAfter() string {
	var names []string
	for _, ref := range s.Unknown {
		if !slices.Contains(names, ref.Step) {
			names = append(names, ref.Step)
		}
	}
	return "known after " + strings.Join(names, ", ")
}

// Runner runs steps on one cluster. It is safe for concurrent use.
type Runner struct {
	Options

	// Cluster may be nil for Load and Render.
	Cluster  *kube.Cluster
	Listener progress.Listener
	Secrets  *redact.Redactor
	// OmitLazyOutputs says that nobody will read the results' outputs.
	OmitLazyOutputs bool
	// Review is set for a run that saves its plan, or that follows a saved one.
	Review Reviewer
	// Resolved holds, by the steps' names, the versions that a saved plan has chosen.
	Resolved map[string]string
	// Lock, if set, decides what the steps get from their sources.
	Lock lockfile.Resolver
}

// Silent returns a runner that only previews, and shows nothing.
func (r *Runner) Silent() *Runner {
	silent := *r
	silent.Mode, silent.OmitLazyOutputs, silent.Listener = Preview, true, func(progress.Event) {}
	silent.Review = nil
	return &silent
}

// Load has the component read its inputs, unless it already has. The error is masked.
func (r *Runner) Load(ctx context.Context, step *Step) error {
	run := r.begin(ctx, step)
	defer run.stop(nil)
	return r.Masked(run.timed(run.load))
}

// Render returns the objects of a step, unmasked, without a cluster.
func (r *Runner) Render(ctx context.Context, step *Step) (objects []*object.Object, err error) {
	run := r.begin(ctx, step)
	defer run.stop(nil)
	err = run.timed(func(ctx context.Context) error {
		if err := run.load(ctx); err != nil {
			return err
		}
		objects, err = step.Component.Render(ctx, run.env)
		return err
	})
	return objects, r.Masked(err)
}

// FurtherImages returns the images that a step which has been rendered knows of, and that its objects may not name.
func (r *Runner) FurtherImages(ctx context.Context, step *Step) (found []images.Found, err error) {
	component, knows := step.Component.(interface {
		FurtherImages(context.Context, *Env) ([]images.Found, error)
	})
	if !knows {
		return nil, nil
	}
	run := r.begin(ctx, step)
	defer run.stop(nil)
	err = run.timed(func(ctx context.Context) error {
		found, err = component.FurtherImages(ctx, run.env)
		return err
	})
	return found, r.Masked(err)
}

// Wanted names the objects that installing a step would leave in the cluster. A component that is no Lister has none.
func (r *Runner) Wanted(ctx context.Context, step *Step) (wanted Wanted, err error) {
	lister, lists := step.Component.(Lister)
	if !lists {
		return wanted, nil
	}
	run := r.begin(ctx, step)
	defer run.stop(nil)
	run.env.Mode = ListObjects
	err = run.timed(func(ctx context.Context) error {
		// The step may be running, and its warnings are that run's.
		ctx = progress.Muted(ctx)
		if err := run.load(ctx); err != nil {
			return err
		}
		wanted, err = lister.Wanted(ctx, run.env)
		return err
	})
	return wanted, r.Masked(err)
}

// Install converges a step, or previews that. Beside the result it returns the outputs as later steps get them.
func (r *Runner) Install(ctx context.Context, step *Step) (report.Step, report.Outputs) {
	run := r.begin(ctx, step)
	result := run.complete(func(ctx context.Context) error {
		left, err := run.leftAlone(ctx)
		if left || err != nil {
			return err
		}
		if err = run.load(ctx); err == nil {
			err = run.converge(ctx, step.Component.PlanInstall)
		}
		if len(step.Unknown) > 0 && ctx.Err() == nil {
			return run.previewWithPlaceholders(ctx, err)
		}
		if err != nil {
			return err
		}
		if run.result.Action != report.Skipped {
			run.warnOfUnmatchedNames(ctx)
		}
		return run.awaitConditions(ctx)
	})
	return result, run.outputs
}

func (r *run) warnOfUnmatchedNames(ctx context.Context) {
	for _, rule := range r.step.Spec.IgnoreDrift {
		if _, matched := r.ignoring.Load(rule.Object); !matched {
			progress.Warn(ctx, "there is no %s here whose drift could be ignored", rule.Object)
		}
	}
	for _, name := range r.step.Spec.Recreate {
		if _, matched := r.recreating.Load(name); !matched {
			progress.Warn(ctx, "there is no %s here that could be recreated", name)
		}
	}
}

// Do carries out an action that is neither an install nor a removal, or previews it. The step needs no Component.
func (r *Runner) Do(ctx context.Context, step *Step, makePlan Planner) report.Step {
	run := r.begin(ctx, step)
	return run.complete(func(ctx context.Context) error { return run.converge(ctx, makePlan) })
}

// Remove uninstalls a step, or previews that.
func (r *Runner) Remove(ctx context.Context, step *Step) report.Step {
	return r.RemoveBy(ctx, step, step.Component.PlanRemoval)
}

// RemoveBy is Remove for a step that has no Component.
func (r *Runner) RemoveBy(ctx context.Context, step *Step, makePlan Planner) report.Step {
	run := r.begin(ctx, step)
	run.removes = true
	return run.complete(func(ctx context.Context) error {
		err := run.converge(ctx, makePlan)
		run.result.Ready = false
		return err
	})
}

// Status describes a step's component, and says which rows the tables show of it.
func (r *Runner) Status(ctx context.Context, step *Step) (report.Step, report.Outputs, table.Query) {
	run := r.begin(ctx, step)
	run.env.Mode, run.env.recreates = ShowStatus, nil
	var rows table.Query
	result := run.complete(func(ctx context.Context) error {
		status, err := step.Component.Status(ctx, run.env)
		if err != nil {
			return err
		}
		rows, run.outputs = status.Rows, status.Outputs
		run.result.State, run.result.Action, run.result.Version = status.State, report.Unchanged, status.Version
		run.result.Message = status.Message
		run.result.Changes, run.result.Drift = r.describe(writesOf(status.Drift)), driftOf(status.Drift)
		if locker, hasLease := step.Component.(Locker); status.Underway != "" && hasLease &&
			(status.IsOthersAttempt || locker.Lock().IsHeld(ctx, r.Cluster)) {
			run.result.State = status.Underway
		}
		run.result.Problems = slices.Concat(status.Problems, run.env.Waiter.Problems(ctx, status.Objects))
		if status.State == report.Absent {
			return nil
		}
		run.result.Ready = len(run.result.Problems) == 0
		return run.awaitConditions(ctx)
	})
	return result, run.outputs, rows
}

// Conclude reports a step that never got to run: skipped for a reason, or failed.
func (r *Runner) Conclude(name, stepType string, action report.Action, message string) report.Step {
	result := NewResult(name, stepType, "")
	result.Action, result.Message = action, message
	r.Listener(progress.Event{Kind: progress.KindFinished, Step: name, Result: result})
	return result
}

// Masked returns err with its secrets masked, or nil.
func (r *Runner) Masked(err error) error {
	if err == nil || r.Secrets.String(err.Error()) == err.Error() {
		return err
	}
	return errors.New(r.Secrets.String(err.Error()))
}

func (r *Runner) begin(ctx context.Context, step *Step) *run {
	run := &run{
		runner: r,
		step:   step,
		result: NewResult(step.Spec.Name, cmp.Or(step.Spec.Type(), step.Type), step.Namespace),
	}
	run.env = &Env{
		Options:           r.Options,
		Cluster:           r.Cluster,
		Waiter:            await.Waiter{Cluster: r.Cluster, FailFast: r.FailFast},
		Secrets:           r.Secrets,
		Owner:             step.Owner,
		Wait:              *cmp.Or(r.ForAllSteps.Wait, step.Spec.Wait),
		Timeout:           time.Duration(*cmp.Or(r.ForAllSteps.Timeout, step.Spec.Timeout)),
		MayNotHaveStarted: step.MayNotHaveStarted,
		IsReviewed:        r.Review != nil,
		Resolved:          r.Resolved[step.Spec.Name],
		Mirrors:           step.Mirrors,
		mayDelete:         run.mayDelete,
		pruning:           step.Pruning,
		protected:         step.Spec.Protect,
	}
	if len(step.Unknown) > 0 {
		run.env.placeholder = reference.UnknownPrefix
	}
	if step.FollowsChanges && r.Mode == Preview {
		run.env.Mode = PreviewLater
	}
	ctx = kube.WithFence(lockfile.With(ctx, r.Lock), func(ctx context.Context) error { return run.held.Load().Check(ctx) })
	run.env.untimed, run.stop = context.WithCancelCause(progress.WithListener(ctx, run.hear))
	if step.Others != nil {
		run.env.Others = step.Others(r)
	}
	run.env.Waiter.Exempt = func(ref object.Ref) bool {
		return slices.ContainsFunc(step.Spec.NoWait, func(name string) bool { return r.names(ctx, name, ref) })
	}
	run.env.ignore = func(ref object.Ref) (paths []string) {
		for _, rule := range step.Spec.IgnoreDrift {
			if r.names(ctx, rule.Object, ref) {
				run.ignoring.Store(rule.Object, true)
				paths = append(paths, rule.Paths...)
			}
		}
		return paths
	}
	run.env.recreates = func(ref object.Ref) (named bool) {
		for _, name := range step.Spec.Recreate {
			if r.names(ctx, name, ref) {
				run.recreating.Store(name, true)
				named = true
			}
		}
		return named
	}
	return run
}

// names reports whether the user's TYPE/NAME means ref.
func (r *Runner) names(ctx context.Context, typeAndName string, ref object.Ref) bool {
	typeName, name, _ := strings.Cut(typeAndName, "/")
	if name != ref.Name {
		return false
	}
	apis, err := r.Cluster.APIs(ctx)
	if err != nil {
		return false
	}
	resource, found := apis.Named(typeName)
	return strings.EqualFold(typeName, ref.Kind) || (found && resource.Group == ref.Group && resource.Kind == ref.Kind)
}
