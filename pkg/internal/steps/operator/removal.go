package operator

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// planGrace is how long a removal waits for an InstallPlan that is being carried out.
const planGrace = 30 * time.Second

// PlanRemoval implements engine.Component.
func (o *Operator) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	here, err := o.readQuietSite(ctx, env)
	if err != nil {
		return nil, err
	}
	doomed, err := o.unusedCatalogs(ctx, env, here)
	if err != nil {
		return nil, err
	}
	if here.own != nil {
		doomed = append(doomed, here.own.Object)
	}
	doomed = append(doomed, here.csvs...)
	// The last operator to leave takes along a group that the plugin has made.
	for _, group := range here.groups {
		if maker := group.GetAnnotations()[engine.CreatedBy]; len(here.neighbours)+len(here.otherCSVs) == 0 && maker != "" &&
			(len(doomed) > 0 || maker == env.Owner) {
			doomed = append(doomed, group)
		}
	}
	if len(doomed) == 0 {
		return engine.Nothing(), nil
	}
	removal, err := env.Guard().Plan(ctx, doomed)
	if err != nil {
		return nil, err
	}
	kept, err := o.kept(ctx, env, here)
	if err != nil {
		return nil, err
	}
	removal.Kept = append(removal.Kept, kept...)
	return &engine.Plan{
		State:           report.Current,
		Action:          report.Removed,
		PreviousVersion: here.version(),
		Changes:         removal.Changes(),
		Kept:            removal.Kept,
		Lock:            o.Lock(),
		Execute: func(ctx context.Context) (report.Outputs, error) {
			// The Subscription would bring the CSV back, and OLM cleans up after a CSV by its group.
			if err := removal.Take(object.Subscription).Execute(ctx, true); err != nil {
				return nil, err
			}
			if err := removal.Take(object.CSV).Execute(ctx, env.Wait); err != nil {
				return nil, err
			}
			return nil, removal.Execute(ctx, env.Wait)
		},
	}, nil
}

// readQuietSite first lets running InstallPlans end, since one would create its CSV again.
func (o *Operator) readQuietSite(ctx context.Context, env *engine.Env) (*site, error) {
	here, err := readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package)
	if err != nil || env.DryRun() || here.own == nil {
		return here, err
	}
	var running []await.Goal
	for _, plan := range here.plans {
		if !planRests(plan).Ready {
			running = append(running, await.Goal{Object: plan, Rule: planRests})
		}
	}
	if len(running) == 0 {
		return here, nil
	}
	grace, cancel := context.WithTimeout(ctx, planGrace)
	defer cancel()
	// A plan that hangs must not keep its operator from being removed.
	_ = env.Waiter.Until(grace, running...)
	return readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package)
}

// kept lists what installing has made and uninstalling leaves.
func (o *Operator) kept(ctx context.Context, env *engine.Env, here *site) ([]report.Kept, error) {
	var kept []report.Kept
	if csv := here.installed(); csv != nil {
		crds, err := ownedCRDs(ctx, env.Cluster, csv)
		if err != nil {
			return nil, err
		}
		for _, crd := range crds {
			kept = append(kept, object.RefOf(crd).Kept("an operator's CRDs and their resources stay"))
		}
	}
	// Whoever may not read the namespace has not created it.
	ref := object.NewRef(object.Namespace, "", o.spec.Namespace)
	if namespace, _ := env.Cluster.Get(ctx, ref); namespace != nil &&
		namespace.GetAnnotations()[engine.CreatedBy] == env.Owner {
		kept = append(kept, ref.Kept("it may hold the operator's resources"))
	}
	return kept, nil
}

// unusedCatalogs returns the catalogs that were made for this operator, unless another subscribes to them.
func (o *Operator) unusedCatalogs(ctx context.Context, env *engine.Env, here *site) ([]*object.Object, error) {
	catalogs, err := listWidely(ctx, env, object.CatalogSource, o.spec.Namespace)
	catalogs = slices.DeleteFunc(catalogs, func(catalog *object.Object) bool {
		return catalog.GetAnnotations()[engine.CreatedBy] != env.Owner
	})
	if err != nil || len(catalogs) == 0 {
		return nil, err
	}
	subscriptions, err := listWidely(ctx, env, object.Subscription, o.spec.Namespace)
	return slices.DeleteFunc(catalogs, func(catalog *object.Object) bool {
		return slices.ContainsFunc(subscriptions, func(obj *object.Object) bool {
			return asSubscription(obj).catalog == catalogName(catalog) && (here.own == nil || obj.GetUID() != here.own.GetUID())
		})
	}), err
}

// listWidely lists every namespace, or the one for a user who may see no more.
func listWidely(ctx context.Context, env *engine.Env, kind, namespace string) ([]*object.Object, error) {
	objects, err := list(ctx, env.Cluster, kind, metav1.NamespaceAll)
	if apierrors.IsForbidden(err) {
		return list(ctx, env.Cluster, kind, namespace)
	}
	return objects, err
}
