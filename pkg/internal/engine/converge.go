package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// errStartAgain says that the step has waited for something, and must look again with its whole timeout.
var errStartAgain = errors.New("start again")

// converge plans, and executes the plan under its Lease. A plan with nothing to write takes none.
func (r *run) converge(ctx context.Context, makePlan Planner) error {
	plan, err := makePlan(ctx, r.env)
	if err != nil {
		return err
	}
	if plan.Blocked != nil {
		return cmp.Or(plan.Blocked(r.env.untimed), errStartAgain)
	}
	r.adopt(plan)
	progress.Verbose(ctx, progress.Decisions, "its state is %q, so its action is %q", plan.State, plan.Action)
	if err := r.review(plan); err != nil {
		return err
	}
	if err := r.announce(plan.Lock != nil); err != nil {
		return err
	}
	if r.env.DryRun() {
		r.preview(plan)
		return nil
	}
	if err := r.createNamespace(ctx, plan.Namespace); err != nil {
		return err
	}
	if plan.Lock != nil {
		held, err := plan.Lock.Acquire(ctx, r.env.Cluster, r.stop)
		if err != nil {
			return err
		}
		r.held.Store(held)
		defer func() { r.held.Swap(nil).Release(ctx) }()
		if plan, err = r.replanIfStale(ctx, plan, makePlan); err != nil {
			return err
		}
	} else if locker, hasLease := r.step.Component.(Locker); hasLease {
		defer locker.Lock().ClearIfDead(r.env.untimed, r.env.Cluster)
	}
	if plan.Execute == nil {
		return nil
	}
	if r.env.Atomic && plan.Lock != nil {
		r.step.executed = append(r.step.executed, plan)
	}
	outputs, err := plan.Execute(ctx)
	r.result.State, r.result.Action, r.outputs = plan.State, plan.Action, outputs
	r.result.Ready = err == nil && (r.env.Wait || (plan.Action == report.Unchanged && plan.Ready))
	return err
}

func (r *run) announce(writes bool) error {
	if r.step.Begin == nil {
		return nil
	}
	waited, err := r.step.Begin(r.env.untimed, writes)
	if waited && err == nil {
		return errStartAgain
	}
	return err
}

func (r *run) adopt(plan *Plan) {
	r.result.State, r.result.Action, r.result.Ready, r.outputs = plan.State, plan.Action, plan.Ready, plan.Outputs
	r.result.Message, r.result.Downgrade = plan.Message, isDowngrade(plan.PreviousVersion, plan.Version)
	r.result.Migration = plan.Migration
	r.result.Version, r.result.PreviousVersion = plan.Version, plan.PreviousVersion
	r.result.Drift = driftOf(plan.Changes)
}

func (r *run) replanIfStale(ctx context.Context, plan *Plan, makePlan Planner) (*Plan, error) {
	if plan.StillValid != nil {
		if valid, err := plan.StillValid(ctx); valid || err != nil {
			return plan, err
		}
	}
	r.env.Cluster.ForgetAPIs()
	plan, err := makePlan(ctx, r.env)
	if err != nil {
		return nil, err
	}
	if plan.Blocked != nil {
		return nil, errors.New("another program has just begun to change it; run this again")
	}
	r.adopt(plan)
	return plan, r.review(plan)
}

func (r *run) preview(plan *Plan) {
	var coming []*object.Object
	for _, change := range plan.Changes {
		if change.After != nil && object.KindOf(change.After) == object.CRD {
			coming = append(coming, change.After)
		}
	}
	r.env.Cluster.Expect(coming)
	if r.result.Estimated = plan.IsEstimate; plan.Namespace != nil && !hasOwnMarks(plan.Namespace) {
		r.step.BareNamespace = plan.Namespace.GetName()
	}
	r.result.Changes, r.result.Kept = r.runner.describe(plan.Writes()), plan.Kept
}

// previewWithPlaceholders finishes a preview that could not have the real values, and so cannot be blamed for failing.
func (r *run) previewWithPlaceholders(ctx context.Context, failure error) error {
	r.result.Message, r.result.Ready = "some values are "+r.step.KnownAfter(), false
	r.result.Estimated = true
	if failure != nil {
		progress.Note(ctx, "its objects cannot be shown yet: %v", failure)
		status, err := r.step.Component.Status(ctx, r.env)
		if err != nil {
			return err
		}
		r.result.State = status.State
	}
	if r.result.Action = report.Installed; r.result.State != report.Absent {
		r.result.State, r.result.Action = report.Unknown, report.Upgraded
	}
	return nil
}

func (r *run) createNamespace(ctx context.Context, namespace *object.Object) error {
	if namespace == nil {
		return nil
	}
	err := r.env.Writer().Apply(ctx, []*apply.Edit{{Desired: namespace}})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	// Another step was quicker, and stays its creator. It still needs this step's labels and annotations.
	if !hasOwnMarks(namespace) {
		return nil
	}
	marks := namespace.DeepCopy()
	unstructured.RemoveNestedField(marks.Object, "metadata", "annotations", CreatedBy)
	edits, err := r.env.Writer().Edits(ctx, []*object.Object{marks})
	if err != nil {
		return err
	}
	return r.env.Writer().Apply(ctx, edits)
}

// hasOwnMarks reports whether a new namespace has other labels or annotations than those which it gets for being new.
func hasOwnMarks(namespace *object.Object) bool {
	labels, annotations := namespace.GetLabels(), namespace.GetAnnotations()
	if delete(annotations, CreatedBy); labels["name"] == namespace.GetName() {
		delete(labels, "name")
	}
	return len(labels)+len(annotations) > 0
}

func (r *run) load(ctx context.Context) error {
	if r.step.loaded {
		return nil
	}
	if r.step.LoadContext != nil {
		ctx = r.step.LoadContext(ctx)
	}
	err := r.step.Component.Load(ctx, r.env)
	r.step.loaded = err == nil
	return err
}

// leftAlone reports whether the step is installOnly and installed. One whose install failed is not.
func (r *run) leftAlone(ctx context.Context) (bool, error) {
	if !r.step.Spec.InstallOnly {
		return false, nil
	}
	looking := *r.env
	looking.Mode = ShowStatus
	status, err := r.step.Component.Status(ctx, &looking)
	if err != nil {
		return false, fmt.Errorf("looking whether it is installed: %w", err)
	}
	if status.State == report.Absent || status.State == report.Broken {
		return false, nil
	}
	if err := r.announce(false); err != nil {
		return true, err
	}
	r.adopt(&Plan{
		State:   status.State,
		Action:  report.Unchanged,
		Ready:   r.env.Waiter.AllReady(ctx, status.Objects),
		Outputs: status.Outputs,
		Version: status.Version,
	})
	// The run that installed it may have ended before it was ready, and its dependents are next.
	if !r.result.Ready && r.env.Wait && !r.env.DryRun() {
		if err := r.env.Waiter.Ready(ctx, status.Objects); err != nil {
			return true, err
		}
		r.result.Ready = true
	}
	return true, r.awaitConditions(ctx)
}
