package terraform

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// errDetached says that the run was started, and that nobody waits for it.
var errDetached = errors.New("detached")

// run is one command of Terraform's. Its caller holds the launcher's lock.
type run struct {
	command runner.Command
	names   names
	launch  launch
	storage state.Storage
	retries int
	// bundle is nil when the stored configuration is the one to run.
	bundle *bundle.Bundle
	// toMask is the content of sensitiveKey, or nil.
	toMask []byte
	// lastLaunch is what the stored configuration noted before this run.
	lastLaunch launch

	env *engine.Env
	// planned holds the changes of a plan. It is nil until the runner has reported them.
	planned []report.Change
}

func (c *Component) newRun(command runner.Command, how launch, storage state.Storage) *run {
	r := &run{command: command, names: c.names, launch: how, storage: storage, retries: *c.spec.Retries}
	if command != runner.Destroy {
		r.bundle = c.bundle
	}
	return r
}

// identity is equal for two runs if one may stand for the other, variables
// aside: a hash of those could be guessed at.
func (r *run) identity() string {
	var content bundle.Bundle
	if r.bundle != nil {
		content.Text, content.Binary = r.bundle.Text, r.bundle.Binary
	}
	text, _ := json.Marshal([]any{r.launch, content})
	return fmt.Sprintf("%s-%.8x", r.command, sha256.Sum256(text))
}

// execute reports whether Terraform found changes, which only a plan tells.
func (r *run) execute(ctx context.Context, env *engine.Env) (changes bool, err error) {
	r.env = env
	workload, err := r.settleEarlierRuns(ctx)
	if err != nil {
		return false, err
	}
	if workload == nil {
		if err := r.prepare(ctx); err != nil {
			return false, err
		}
		if r.launch.Local {
			return r.runHere(ctx)
		}
		if workload, err = r.start(ctx); err != nil {
			r.forgetLaunch(ctx)
			return false, err
		}
	}
	if !env.Wait && r.command.Writes() {
		progress.Note(ctx, "%s goes on in the cluster", object.RefOf(workload))
		return false, errDetached
	}
	return r.followToEnd(ctx, workload)
}

// prepare stores the configuration, once no runner can be using it.
func (r *run) prepare(ctx context.Context) error {
	if !r.command.Writes() {
		if r.launch.Local {
			return nil
		}
		return r.write(ctx, r.inputs())
	}
	return withStateLock(ctx, r.env, r.names, func(ctx context.Context, unsaved string) error {
		if unsaved != "" && !r.env.Unlock {
			return runner.Unsaved(unsaved)
		}
		store, err := state.Open(ctx, r.env.Cluster.Typed.CoreV1(), r.names.namespace, r.names.state(), r.storage)
		if err == nil {
			err = store.Create(ctx)
		}
		if err != nil {
			return err
		}
		if r.bundle == nil {
			return r.markPending(ctx)
		}
		return r.write(ctx, r.inputs())
	})
}

func (r *run) start(ctx context.Context) (*object.Object, error) {
	if err := r.write(ctx, r.access()); err != nil {
		return nil, err
	}
	workload := r.workload()
	if err := discard(ctx, r.env, true, object.RefOf(workload)); err != nil { // an earlier one may still be going
		return nil, err
	}
	client, err := r.env.Cluster.Client(ctx, workload.GroupVersionKind(), r.names.namespace)
	if err != nil {
		return nil, err
	}
	created, err := client.Create(ctx, workload, metav1.CreateOptions{FieldValidation: metav1.FieldValidationIgnore})
	if err != nil {
		return nil, fmt.Errorf("creating %s: %w", object.RefOf(workload), err)
	}
	progress.Note(ctx, "running terraform %s in %s", r.command, object.RefOf(created))
	return created, nil
}

func (r *run) runHere(ctx context.Context) (bool, error) {
	backoff, err := runner.BackoffFromEnvironment()
	if err != nil {
		return false, err
	}
	local := &runner.Runner{
		Cluster:   r.env.Cluster,
		Namespace: r.names.namespace,
		StateName: r.names.state(),
		Storage:   r.storage,
		Backoff:   backoff,
		Rescue:    func(text []byte) (string, error) { return rescue(r.names, text) },
		Planned:   func(changes []report.Change) { r.planned = changes },
		Configuration: func(ctx context.Context) (*bundle.Bundle, error) {
			if r.bundle != nil {
				return r.bundle, nil
			}
			return bundle.Fetch(ctx, r.env.Cluster.Typed.CoreV1(), r.names.namespace, r.names.config().Name,
				r.names.variables().Name)
		},
	}
	return local.Run(ctx, r.command)
}
