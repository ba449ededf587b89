package tiller

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
)

// PlanRemoval implements engine.Component. Release records are never among what it deletes.
func (t *Tiller) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	inventory, err := staged.ReadInventory(ctx, env.Cluster, t.key())
	if err != nil {
		return nil, err
	}
	refs := inventory.Refs()
	if !inventory.Exists() {
		if refs, err = t.installedByOthers(ctx, env.Cluster); err != nil {
			return nil, err
		}
	}
	live, err := env.Cluster.Existing(ctx, append(refs, object.Ref{Kind: object.Namespace, Name: t.spec.Namespace}))
	if err != nil {
		return nil, err
	}
	records, deployed, err := t.records(ctx, env.Cluster)
	if err != nil {
		return nil, err
	}
	live = slices.DeleteFunc(live, func(obj *object.Object) bool {
		return object.KindOf(obj) == object.Namespace && (records > 0 || obj.GetAnnotations()[engine.CreatedBy] != env.Owner)
	})
	if len(live) > 0 && len(deployed) > 0 && !env.Force {
		return nil, fmt.Errorf(
			"these Helm 2 releases are still deployed: %s\n"+
				"Move them to Helm 3 with `kubectl bootstrap tiller migrate --cleanup`, or use --force; their records are "+
				"kept either way",
			strings.Join(deployed, ", "),
		)
	}
	return staged.PlanRemoval(ctx, env.Guard(), env.Wait, t.key(), inventory, live)
}

// installedByOthers returns what `helm init` or the Terraform module would have made.
func (t *Tiller) installedByOthers(ctx context.Context, cluster *kube.Cluster) ([]object.Ref, error) {
	existing, err := t.readRunning(ctx, cluster)
	if existing == nil {
		return nil, err
	}
	refs := []object.Ref{
		t.deploymentRef(),
		{Kind: object.Service, Namespace: t.spec.Namespace, Name: deploymentName},
		{Kind: object.Secret, Namespace: t.spec.Namespace, Name: secretName},
	}
	if existing.account != defaultAccount {
		return refs, nil
	}
	refs = append(refs, t.accountRef(existing.account))
	binding, err := cluster.Get(ctx, bindingRef(existing.account))
	if t.bindsOnly(binding, existing.account) {
		refs = append(refs, object.RefOf(binding))
	}
	return refs, err
}

// records counts Tiller's release records in both kinds of storage, and names the releases that are deployed.
func (t *Tiller) records(ctx context.Context, cluster *kube.Cluster) (count int, deployed []string, err error) {
	for _, resource := range []string{"configmaps", "secrets"} {
		client := cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource)).Namespace(t.spec.Namespace)
		list, err := client.List(ctx, metav1.ListOptions{LabelSelector: "OWNER=TILLER"})
		if err != nil {
			return 0, nil, fmt.Errorf("looking for Helm 2 releases: %w", err)
		}
		for _, record := range list.Items {
			if count++; record.Labels["STATUS"] == "DEPLOYED" {
				deployed = append(deployed, record.Labels["NAME"])
			}
		}
	}
	slices.Sort(deployed)
	return count, slices.Compact(deployed), nil
}
