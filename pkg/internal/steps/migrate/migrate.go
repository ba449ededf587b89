// Package migrate copies Helm 2's revisions into Helm 3's storage.
package migrate

import (
	"context"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Release is a Helm 2 release.
type Release struct {
	Name, Namespace string
	// Cleanup deletes the Helm 2 revisions once Helm 3's copies all match them.
	Cleanup bool

	stored []storedRevision
	err    error
}

// PlanMigration is the engine.Planner that writes the revisions and statuses that Helm 3 lacks.
func (r *Release) PlanMigration(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	if name := os.Getenv("HELM_DRIVER"); name != "" && name != "secret" && name != "secrets" {
		return nil, fmt.Errorf("HELM_DRIVER is %q, so Helm would not look in the Secrets that a migration writes", name)
	}
	if r.err != nil {
		return nil, r.err
	}
	plan := &engine.Plan{State: report.Current, Action: report.Unchanged, Ready: true}
	if len(r.stored) == 0 {
		return plan, nil
	}
	if missing, err := env.MissingNamespace(ctx, r.Namespace); err != nil {
		return nil, err
	} else if missing != nil {
		return nil, fmt.Errorf(
			"its namespace %s no longer exists, and Helm 3 keeps a release's revisions there: create it, or name the "+
				"other releases",
			r.Namespace,
		)
	}
	store, err := helm.NewStore(env.Cluster, r.Namespace)
	if err != nil {
		return nil, err
	}
	lacking, err := r.compare(ctx, env.Cluster, store)
	if err == nil {
		lacking, err = r.respectUninstall(ctx, env, lacking)
	}
	if err != nil {
		return nil, err
	}
	for _, revision := range lacking.missing {
		plan.Elsewhere = append(plan.Elsewhere, store.RefOf(r.Name, revision.Version).Change(report.Created))
	}
	for _, revision := range lacking.outdated {
		plan.Elsewhere = append(plan.Elsewhere, store.RefOf(r.Name, revision.Version).Change(report.Configured))
	}
	for _, old := range r.stored {
		if r.Cleanup {
			plan.Elsewhere = append(plan.Elsewhere, old.ref.Change(report.Deleted))
		}
	}
	switch {
	case len(plan.Elsewhere) == 0:
		// An earlier run may have ended before it could mark the release.
		plan.Execute = func(ctx context.Context) (report.Outputs, error) {
			r.markCopied(ctx, env.Cluster)
			return nil, nil
		}
		return plan, nil
	case len(lacking.missing) == len(r.stored):
		plan.State, plan.Action, plan.Migration = report.Absent, report.Installed, report.Migrated
	case len(lacking.revisions()) > 0:
		plan.State, plan.Action, plan.Migration = report.Outdated, report.Upgraded, report.Migrated
	default:
		plan.State, plan.Action, plan.Migration = report.Outdated, report.Upgraded, report.CleanedUp
	}
	plan.Lock = &lease.Key{Namespace: r.Namespace, Name: "release." + r.Name}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) {
		return nil, r.execute(ctx, env.Cluster, store, lacking)
	}
	return plan, nil
}

func (r *Release) execute(ctx context.Context, cluster *kube.Cluster, store helm.Store, lacking *difference) error {
	for _, revision := range lacking.missing {
		if err := store.Create(ctx, revision); err != nil {
			return err
		}
		progress.Changed(ctx, store.RefOf(r.Name, revision.Version).Change(report.Created))
	}
	for _, revision := range lacking.outdated {
		if err := store.SetStatus(ctx, revision, revision.Info.Status, ""); err != nil {
			return err
		}
		progress.Changed(ctx, store.RefOf(r.Name, revision.Version).Change(report.Configured))
	}
	if still, err := r.compare(ctx, cluster, store); err != nil {
		return err
	} else if wrong := still.revisions(); len(wrong) > 0 && !lacking.isUninstalled {
		return fmt.Errorf("%s does not read back, so Helm 2's revisions are kept", store.RefOf(r.Name, wrong[0].Version))
	}
	if !r.Cleanup {
		r.markCopied(ctx, cluster)
		return nil
	}
	// Oldest first, so that what an interruption leaves still ends with the newest.
	for _, old := range r.stored {
		client, err := cluster.Client(ctx, old.ref.GroupKind().WithVersion("v1"), old.ref.Namespace)
		if err == nil {
			err = client.Delete(ctx, old.ref.Name, *metav1.NewRVDeletionPrecondition(old.version))
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting %s: %w", old.ref, err)
		}
		progress.Changed(ctx, old.ref.Change(report.Deleted))
	}
	return nil
}
