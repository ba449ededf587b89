// Package migrate copies Helm 2's release records into Helm 3's storage.
package migrate

import (
	"context"
	"fmt"
	"os"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Release is a Helm 2 release.
type Release struct {
	Name, Namespace string
	// Cleanup deletes the Helm 2 records once they all read back.
	Cleanup bool

	records []record
	err     error
}

// PlanMigration is the engine.Planner that writes the revisions that Helm 3 lacks.
func (r *Release) PlanMigration(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	if name := os.Getenv("HELM_DRIVER"); name != "" && name != "secret" && name != "secrets" {
		return nil, fmt.Errorf("HELM_DRIVER is %q, so Helm would not look in the Secrets that a migration writes", name)
	}
	if r.err != nil {
		return nil, r.err
	}
	plan := &engine.Plan{State: report.Current, Action: report.Unchanged, Ready: true}
	if len(r.records) == 0 {
		return plan, nil
	}
	if missing, err := env.MissingNamespace(ctx, r.Namespace); err != nil {
		return nil, err
	} else if missing != nil {
		return nil, fmt.Errorf(
			"its namespace %s no longer exists, and Helm 3 keeps a release's records there: create it, or name the "+
				"other releases",
			r.Namespace,
		)
	}
	missing, err := r.missing(ctx, env.Cluster)
	if err != nil {
		return nil, err
	}
	for _, revision := range missing {
		plan.Elsewhere = append(plan.Elsewhere, secretOf(revision).Change(report.Created))
	}
	for _, rec := range r.records {
		if r.Cleanup {
			plan.Elsewhere = append(plan.Elsewhere, rec.ref.Change(report.Deleted))
		}
	}
	switch {
	case len(plan.Elsewhere) == 0:
		return plan, nil
	case len(missing) == len(r.records):
		plan.State, plan.Action = report.Absent, report.Installed
	default:
		plan.State, plan.Action = report.Outdated, report.Upgraded
	}
	plan.Lock = &lease.Key{Namespace: r.Namespace, Name: "release." + r.Name}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) { return nil, r.execute(ctx, env.Cluster, missing) }
	return plan, nil
}

func (r *Release) storage(ctx context.Context, cluster *kube.Cluster) (*storage.Storage, error) {
	client, err := clientv1.NewForConfigAndClient(cluster.Config, cluster.HTTPClient(ctx))
	if err != nil {
		return nil, err
	}
	return storage.Init(driver.NewSecrets(client.Secrets(r.Namespace))), nil
}

func (r *Release) execute(ctx context.Context, cluster *kube.Cluster, missing []*release.Release) error {
	store, err := r.storage(ctx, cluster)
	if err != nil {
		return err
	}
	for _, revision := range missing {
		if err := store.Create(revision); err != nil {
			return fmt.Errorf("writing %s: %w", secretOf(revision), err)
		}
		progress.Changed(ctx, secretOf(revision).Change(report.Created))
	}
	if missing, err = r.missing(ctx, cluster); err != nil {
		return err
	} else if len(missing) > 0 {
		return fmt.Errorf("%s does not read back, so Helm 2's records are kept", secretOf(missing[0]))
	}
	if !r.Cleanup {
		return nil
	}
	// Oldest first, so that what an interruption leaves still ends with the newest.
	for _, rec := range r.records {
		client, err := cluster.Client(ctx, rec.ref.GroupKind().WithVersion("v1"), rec.ref.Namespace)
		if err == nil {
			err = client.Delete(ctx, rec.ref.Name, *metav1.NewRVDeletionPrecondition(rec.version))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s: %w", rec.ref, err)
		}
		progress.Changed(ctx, rec.ref.Change(report.Deleted))
	}
	return nil
}

func secretOf(revision *release.Release) object.Ref {
	return object.Ref{
		Kind:      object.Secret,
		Namespace: revision.Namespace,
		Name:      fmt.Sprintf("%s.%s.v%d", storage.HelmStorageType, revision.Name, revision.Version),
	}
}
