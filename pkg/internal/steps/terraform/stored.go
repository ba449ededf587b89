package terraform

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer/lock"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// stored is what the cluster holds of a configuration.
type stored struct {
	// config and job are nil if they do not exist.
	config, job *object.Object
	store       *state.Store
	text        []byte
	file        *state.File
	lock        lock.Status
}

func (c *Component) openState(ctx context.Context, cluster *kube.Cluster) (*state.Store, error) {
	return state.Open(ctx, cluster.Typed.CoreV1(), c.names.namespace, c.names.state(), state.Storage(c.spec.StateStorage))
}

// observe reads the state last, so that it is no older than a run that is seen to be over.
func (c *Component) observe(ctx context.Context, cluster *kube.Cluster) (s stored, err error) {
	if s.config, err = cluster.Get(ctx, c.names.config()); err != nil {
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
	s.text, s.file, err = s.store.Read(ctx)
	return s, err
}

func (s stored) absent() bool { return s.config == nil && !s.store.Exists() }

func (s stored) running() bool {
	return s.job != nil && !finished(s.job) && s.job.GetDeletionTimestamp() == nil || s.lock.Holder != "" && !s.lock.Silent
}

func (s stored) unsaved() bool {
	return s.lock.Unsaved != "" && (s.lock.Unsaved != s.lock.Holder || s.lock.Silent)
}

// failed tells whether the last apply did not succeed. A Job that nobody waited for has the last word.
func (s stored) failed() bool {
	if s.job != nil && s.job.GetDeletionTimestamp() == nil {
		return ready.Completed(s.job).Hopeless
	}
	return s.config != nil && s.config.GetAnnotations()[pendingAnnotation] != "" && !s.running()
}

func (s stored) outputs(env *engine.Env) report.Outputs {
	outputs := report.Outputs{}
	for name, output := range s.file.Outputs {
		var value any
		_ = json.Unmarshal(output.Value, &value) // it was parsed as part of the state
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

// Status describes what is stored. It runs no Terraform, so it sees no drift; a plan does.
func (c *Component) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	s, err := c.observe(ctx, env.Cluster)
	if err != nil || s.absent() {
		return &engine.Status{State: report.Absent}, err
	}
	rows, err := env.Cluster.Existing(ctx, []object.Ref{c.names.config(), c.names.variables(), c.names.head(s.store.Storage()), c.names.job(), c.names.pod()})
	if err != nil {
		return nil, err
	}
	status := &engine.Status{State: report.Current, Outputs: s.outputs(env), Rows: table.Query{Objects: rows}}
	if !state.IsEmpty(s.text) {
		status.Version = fmt.Sprintf("serial %d", s.file.Serial)
	}
	problem := func(reason, message string) {
		status.Problems = append(status.Problems, report.Problem{Object: s.store.String(), Namespace: c.names.namespace, Reason: reason, Message: message})
	}
	switch {
	case s.unsaved():
		status.State = report.Broken
		problem("UnsavedState", terraformer.Unsaved(s.lock.Unsaved).Error())
	case s.job != nil && s.job.GetDeletionTimestamp() == nil:
		if status.Objects = []*object.Object{s.job}; s.failed() {
			status.State = report.Broken
		}
	case s.running():
		problem("Running", s.lock.Holder+" holds the state")
	case s.failed():
		status.State = report.Broken
		problem("ApplyFailed", "the last apply did not succeed")
	}
	return status, nil
}

// Find finds the configurations in a namespace, or in all, whoever stored them.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	configMaps, err := cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var steps []spec.Step
	for _, configMap := range configMaps.Items {
		if name, ok := strings.CutSuffix(configMap.Name, configSuffix); ok {
			steps = append(steps, spec.Step{Name: name, Terraform: &spec.Terraform{Name: name, Namespace: configMap.Namespace}})
		}
	}
	return steps, nil
}
