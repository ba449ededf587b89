package terraform

import (
	"context"
	"maps"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/lock"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// stored is what the cluster holds of a configuration.
type stored struct {
	// config and job are nil if they do not exist.
	config, job *object.Object
	store       *state.Store
	text        []byte
	file        *state.File
	lock        lock.Status
	// sensitive holds the secret values among the stored variables.
	sensitive []string
}

func (c *Component) openState(ctx context.Context, cluster *kube.Cluster) (*state.Store, error) {
	return state.Open(ctx, cluster.Typed.CoreV1(), c.names.namespace, c.names.state(), state.Storage(c.spec.StateStorage))
}

// observe reads the state last, so that it is no older than a run that is seen to be over.
func (c *Component) observe(ctx context.Context, env *engine.Env) (s stored, err error) {
	cluster := env.Cluster
	if s.sensitive, err = c.concealVariables(ctx, cluster, env.Secrets); err != nil {
		return s, err
	}
	if s.config, err = cluster.Get(ctx, c.names.config()); err != nil {
		return s, err
	}
	if err = c.concealEnvironment(ctx, cluster, env.Secrets, s.config); err != nil {
		return s, err
	}
	if s.job, err = cluster.Get(ctx, c.names.job()); err != nil {
		return s, err
	}
	if s.lock, err = lock.Peek(ctx, cluster.Typed, c.names.namespace, c.names.state()); err != nil {
		return s, err
	}
	if s.store, err = c.openState(ctx, cluster); err != nil {
		return s, err
	}
	if s.text, s.file, err = s.store.Read(ctx); err == nil {
		runner.ConcealState(env.Secrets, s.file)
	}
	return s, err
}

// basis is what a plan takes from the cluster.
func (s stored) basis() map[string]any { return map[string]any{"Terraform state": s.text} }

func (s stored) absent() bool { return s.config == nil && !s.store.Exists() }

func (s stored) running() bool {
	return s.job != nil && !finished(s.job) && s.job.GetDeletionTimestamp() == nil || s.lock.Holder != "" && !s.lock.Silent
}

func (s stored) unsaved() bool {
	return s.lock.Unsaved != "" && (s.lock.Unsaved != s.lock.Holder || s.lock.Silent)
}

// failed tells whether the last apply or destroy did not succeed. A Job that nobody waited for has the last word.
func (s stored) failed() bool {
	if s.job != nil && s.job.GetDeletionTimestamp() == nil {
		return ready.Completed(s.job).Failed
	}
	return s.config != nil && s.config.GetAnnotations()[pendingAnnotation] != "" && !s.running()
}

func (s stored) outputs(env *engine.Env) report.Outputs {
	outputs := report.Outputs{}
	for name, output := range s.file.Outputs {
		value := object.WithGoNumbers(output.Decoded())
		if outputs[name] = value; output.Sensitive {
			env.Secrets.AddValue(value)
			outputs[name] = engine.Sensitive(value)
		}
	}
	return outputs
}

// changesTo lists the resources in which a later state differs.
func (s stored) changesTo(later map[string]string) []report.Change {
	var changes []report.Change
	for _, address := range slices.Sorted(maps.Keys(merged(s.file.Resources, later))) {
		before, was := s.file.Resources[address]
		switch after, is := later[address]; {
		case !was:
			changes = append(changes, report.Change{Object: address, Change: report.Created})
		case !is:
			changes = append(changes, report.Change{Object: address, Change: report.Deleted})
		case before != after:
			changes = append(changes, report.Change{Object: address, Change: report.Configured})
		}
	}
	return changes
}
