package terraform

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Status describes what is stored. It runs no Terraform, so it sees no drift; a plan does.
func (c *Component) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	s, err := c.observe(ctx, env)
	if err != nil || s.absent() {
		return &engine.Status{State: report.Absent}, err
	}
	rows, err := env.Cluster.Existing(ctx,
		[]object.Ref{c.names.config(), c.names.variables(), c.names.head(s.store.Storage()), c.names.job(), c.names.pod()})
	if err != nil {
		return nil, err
	}
	status := &engine.Status{State: report.Current, Outputs: s.outputs(env), Rows: table.Query{Objects: rows}}
	if !state.IsEmpty(s.text) {
		status.Version = fmt.Sprintf("serial %d", s.file.Serial)
	}
	problem := func(reason, message string) {
		status.Problems = append(status.Problems,
			report.Problem{Object: s.store.String(), Namespace: c.names.namespace, Reason: reason, Message: message})
	}
	switch {
	case s.unsaved():
		status.State = report.Broken
		problem("UnsavedState", runner.Unsaved(s.lock.Unsaved).Error())
	case s.job != nil && s.job.GetDeletionTimestamp() == nil:
		if status.Objects = []*object.Object{s.job}; s.failed() {
			status.State = report.Broken
		}
	case s.running():
		problem("Running", s.lock.Holder+" holds the state")
	case s.failed() && s.config.GetAnnotations()[pendingAnnotation] == string(runner.Destroy):
		status.State = report.Broken
		problem("DestroyFailed", "the last destroy did not succeed")
	case s.failed():
		status.State = report.Broken
		problem("ApplyFailed", "the last apply did not succeed")
	}
	return status, nil
}

// Find finds the configurations in a namespace, or in all, whoever stored them.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	configMaps, err := cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).
		Namespace(namespace).
		List(ctx, metav1.ListOptions{})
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
