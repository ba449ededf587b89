// Package runner runs Terraform on a state that is kept in the cluster.
// The same code runs in a pod and on the user's machine.
package runner

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/lock"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Command is what Terraform is to do.
type Command string

// The commands.
const (
	Validate Command = "validate"
	Plan     Command = "plan"
	Apply    Command = "apply"
	Destroy  Command = "destroy"
)

// Writes tells whether the command changes infrastructure.
func (c Command) Writes() bool { return c == Apply || c == Destroy }

// The runner's exit codes, besides 0 and 1. A Job retries 1 only.
const (
	ExitChanges = 2
	ExitFinal   = 3
)

const (
	// TerminationLog is where the runner leaves its error, if its pod has that file.
	TerminationLog = "/terraform-termination-log"
	// ChangesMessage tells ExitChanges from a crash, which Go gives the same code.
	ChangesMessage = "the plan has changes"
)

// The prefixes that tell the runner's own lines from Terraform's in a pod's log.
const (
	WarningPrefix = "terraformer: warning: "
	ErrorPrefix   = "terraformer: error: "
	// PlanPrefix comes before the changes of a plan, as JSON.
	PlanPrefix = "terraformer: plan/v1: "
)

// workspacePrefix begins the name of the temporary folder in which Terraform runs.
const workspacePrefix = "kubectl-bootstrap-terraform-"

// FinalError is a failure after which Terraform must not, or need not, be tried again.
type FinalError struct{ Err error }

func (e *FinalError) Error() string { return e.Err.Error() }
func (e *FinalError) Unwrap() error { return e.Err }

// Unsaved explains why nothing may be applied after a run that ended without saving.
func Unsaved(holder string) error {
	return &FinalError{
		fmt.Errorf(
			"the run in %s ended before it had saved its state, so the resources that it made last may be missing from the "+
				"state and would be made twice. "+
				`Push its state with "kubectl bootstrap terraform state push"; or check by hand for such resources, and then `+
				`pass --unlock`,
			holder,
		),
	}
}

// Runner runs one command. Terraform's output goes to the context's progress listener.
type Runner struct {
	Cluster   *kube.Cluster
	Namespace string
	// StateName names the state's Secret or ConfigMap. Storage is the kind of a new one.
	StateName string
	Storage   state.Storage
	// Pod is the name of the pod that this runs in, if any.
	Pod     string
	Backoff Backoff
	// Configuration is called with the lock held.
	Configuration func(context.Context) (*bundle.Bundle, error)
	// Rescue keeps a state that could not be saved, and says where it is.
	Rescue func(text []byte) (where string, err error)
	// Planned is given what the command Plan has found to change, if anything.
	Planned func([]report.Change)

	secrets redact.Redactor
}

// Run reports whether Terraform found anything to change. When ctx ends it
// interrupts Terraform, waits for it, and saves what it has done.
func (r *Runner) Run(ctx context.Context, command Command) (changes bool, err error) {
	if r.Pod != "" {
		ConcealCredentials(&r.secrets, environment())
	}
	changes, err = r.run(r.masking(ctx), command)
	return changes, r.masked(err)
}

func (r *Runner) run(ctx context.Context, command Command) (changes bool, err error) {
	dir, err := os.MkdirTemp("", workspacePrefix)
	if err != nil {
		return false, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if command == Validate {
		work, err := r.prepare(ctx, dir)
		if err != nil {
			return false, err
		}
		return false, work.validate(ctx)
	}

	changes, err = r.runLocked(ctx, command, dir)
	// This comes last of all: the kubelet rotates away a log that goes on.
	if unsaved, ok := errors.AsType[*unsavedError](err); ok {
		where, rescueErr := r.Rescue(unsaved.text)
		if rescueErr != nil {
			return changes, &FinalError{fmt.Errorf("%w; and keeping it elsewhere failed too: %w", err, rescueErr)}
		}
		return changes, &FinalError{fmt.Errorf("%w; it is in %s", err, where)}
	}
	return changes, err
}

func (r *Runner) runLocked(ctx context.Context, command Command, dir string) (bool, error) {
	ctx, held, err := lock.Acquire(ctx,
		lock.Request{Client: r.Cluster.Typed, Namespace: r.Namespace, State: r.StateName, Pod: r.Pod})
	if err != nil {
		return false, err
	}
	defer held.Release(ctx)
	// What Terraform has made must be saved even by a run that has lost a lock. Each save is conditional.
	ctx = kube.WithoutFences(ctx)
	if held.Unsaved != "" && command.Writes() {
		return false, Unsaved(held.Unsaved)
	}

	store, err := state.Open(ctx, r.Cluster.Typed.CoreV1(), r.Namespace, r.StateName, r.Storage)
	if err != nil {
		return false, err
	}
	text, file, err := store.Read(ctx)
	if err != nil {
		return false, err
	}
	ConcealState(&r.secrets, file)
	if command == Destroy && len(file.Resources)+len(file.Outputs) == 0 {
		progress.Output(ctx, "The state is empty: there is nothing to destroy.")
		return false, nil
	}
	if err := RefuseLegacyState(file, r.Namespace, r.StateName); err != nil && !readsLegacyState(ctx, dir) {
		return false, err
	}
	if state.IsEmpty(text) {
		text = state.Blank()
	}

	work, err := r.prepare(ctx, dir)
	if err != nil {
		return false, err
	}
	changes, err := work.plan(ctx, text, command == Destroy)
	if err != nil || !changes {
		return changes, err
	}
	if command.Writes() {
		return true, r.apply(ctx, work, held, store, text)
	}
	planned, err := work.planned(ctx)
	for i := range planned {
		planned[i].Diff = r.secrets.String(planned[i].Diff)
	}
	if err == nil {
		r.Planned(planned)
	}
	return true, err
}

func (r *Runner) prepare(ctx context.Context, dir string) (*workspace, error) {
	configuration, err := r.Configuration(ctx)
	if err != nil {
		return nil, err
	}
	work, err := newWorkspace(ctx, configuration, dir)
	if err != nil {
		return nil, &FinalError{err}
	}
	if work.module != nil {
		r.concealVariables(work.module)
	}
	return work, work.init(ctx)
}

func (r *Runner) apply(ctx context.Context, work *workspace, held *lock.Lock, store *state.Store, before []byte) error {
	if err := store.Create(ctx); err != nil {
		return err
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	saver, err := r.startSaver(ctx, store, work.statePath(), before, interrupt)
	if err != nil {
		return err
	}
	if err = held.MarkUnsaved(ctx); err == nil {
		err = work.apply(ctx)
	}

	ctx = context.WithoutCancel(ctx)
	if saveErr := saver.finish(ctx); saveErr != nil {
		return errors.Join(err, saveErr)
	}
	if saver.torn || work.wasKilled() {
		return errors.Join(err, Unsaved(held.Identity()))
	}
	return errors.Join(err, r.Backoff.retry(ctx, "recording that the state is saved", held.MarkSaved))
}
