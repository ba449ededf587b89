package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/savedplan"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Save is Apply for a preview, and returns its plan. That is nil if a step has failed.
func (w *Workflow) Save(ctx context.Context) (*savedplan.Plan, error) {
	target, err := w.target(ctx)
	if err != nil {
		return nil, err
	}
	return w.record(ctx, savedplan.NewRecorder(target, w.runner.Secrets))
}

// ApplySaved plans again with the versions of a saved plan, and applies that unless it has come out differently.
func (w *Workflow) ApplySaved(ctx context.Context, saved *savedplan.Plan) error {
	target, err := w.target(ctx)
	if err != nil {
		return err
	}
	recorder, err := saved.Again(target, w.runner.Secrets)
	if err != nil {
		return err
	}
	// The plan has shown the removals, and applying it is the consent.
	w.runner.Resolved, w.Confirm = saved.Resolved(), nil

	progress.Note(ctx, "planning again, to compare with the saved plan")
	// It has a connection of its own, since a preview has that expect the CRDs which it would create.
	preview := w.silently(engine.Preview)
	now, err := preview.record(progress.Muted(ctx), recorder)
	if err == nil && now == nil {
		err = FailuresOf(preview.session.Report.Steps)
	}
	if err != nil {
		return fmt.Errorf("planning again, before any write: %w", err)
	}
	if err := saved.Allows(now); err != nil {
		return err
	}
	w.runner.Review = recorder.Reviewer()
	return w.Apply(ctx)
}

func (w *Workflow) record(ctx context.Context, recorder *savedplan.Recorder) (*savedplan.Plan, error) {
	w.runner.Review = recorder.Review
	if err := w.Apply(ctx); err != nil || slices.ContainsFunc(w.session.Report.Steps, failed) {
		return nil, err
	}
	for _, s := range w.running() {
		ran := cmp.Or(s.ran, s.prepared)
		if !canLoad(ran) {
			// Its files bind it too, as far as they can be read without the outputs that it waits for.
			_ = w.runner.Load(ctx, ran)
		}
		pending, err := w.pendingValues(ctx, s, ran)
		if err != nil {
			return nil, err
		}
		recorder.Ended(ran, s.result.Action, pending)
	}
	return recorder.Plan(), nil
}

// pendingValues returns, by field, what the values that a step waits for will be made of. Their placeholders are all
// alike, and would let an edit of a reference or an expression pass.
func (w *Workflow) pendingValues(ctx context.Context, s *step, ran *engine.Step) (map[string][]string, error) {
	if len(ran.Unknown) == 0 {
		return nil, nil
	}
	pending, access := map[string][]string{"": s.FileDigests}, w.strict()
	access.OnUnknown = func(ref reference.Reference, ingredients []string) {
		pending[ref.Field] = append(pending[ref.Field], ingredients...)
	}
	_, err := w.resolveWhole(ctx, s, access)
	return pending, err
}

func (w *Workflow) target(ctx context.Context) (savedplan.Target, error) {
	if err := w.session.Connect(ctx); err != nil {
		return savedplan.Target{}, err
	}
	target := savedplan.Target{
		Context: w.session.Report.Context, Server: w.session.Report.Server,
		Name: w.file.Name, RecordNamespace: w.file.RecordNamespace,
	}
	system, err := w.runner.Cluster.Get(ctx, object.Ref{Kind: object.Namespace, Name: metav1.NamespaceSystem})
	if system != nil {
		target.UID = string(system.GetUID())
	} else if err != nil && !apierrors.IsForbidden(err) {
		return target, fmt.Errorf("identifying the cluster: %w", err)
	}
	return target, nil
}

// FailuresOf returns an error for each step that has failed, or nil.
func FailuresOf(results []report.Step) error {
	var errs []error
	for _, result := range results {
		if failed(result) {
			errs = append(errs, fmt.Errorf("step %s: %s", result.Name, result.Message))
		}
	}
	return errors.Join(errs...)
}
