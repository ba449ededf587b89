package tiller

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Find returns a step for each Tiller in a namespace, or in all for "".
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	deployments, err := cluster.Typed.AppsV1().Deployments(namespace).
		List(ctx, metav1.ListOptions{LabelSelector: podSelector})
	if err != nil {
		return nil, err
	}
	keys, err := staged.Find(ctx, cluster, stepType, namespace)
	if err != nil {
		return nil, err
	}
	var namespaces []string
	for _, deployment := range deployments.Items {
		namespaces = append(namespaces, deployment.Namespace)
	}
	for _, key := range keys {
		namespaces = append(namespaces, key.Namespace)
	}
	slices.Sort(namespaces)
	var steps []spec.Step
	for _, found := range slices.Compact(namespaces) {
		steps = append(steps, spec.Step{Name: "tiller", Tiller: &spec.Tiller{Namespace: found}})
	}
	return steps, nil
}

// Status implements engine.Component.
func (t *Tiller) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	inventory, err := staged.ReadInventory(ctx, env.Cluster, t.key())
	if err != nil {
		return nil, err
	}
	status, err := staged.Status(ctx, env, inventory)
	if err != nil {
		return nil, err
	}
	status.Rows = table.Query{Namespace: t.spec.Namespace, Selector: "app=helm"}
	deployment := object.ByRef(status.Objects)[t.deploymentRef()]
	if !inventory.Exists() {
		if deployment, err = env.Cluster.Get(ctx, t.deploymentRef()); deployment != nil {
			status.State, status.Objects = report.Current, []*object.Object{deployment}
		}
	}
	if deployment != nil {
		status.Version = describe(object.As[appsv1.Deployment](deployment).Spec.Template.Spec).version
		status.Outputs = t.outputs(status.Version)
	}
	return status, err
}
