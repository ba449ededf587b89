package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const (
	// planGrace is how long a removal waits for an InstallPlan that is being carried out.
	planGrace = 30 * time.Second
	// resolutionGrace is how long it waits for the first plan of a Subscription.
	resolutionGrace = 5 * time.Second
)

// PlanRemoval implements engine.Component.
func (o *Operator) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	here, err := o.readQuietSite(ctx, env)
	if err == nil {
		err = o.considerDependents(ctx, here, env.Force)
	}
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
	doomed = slices.Concat(doomed, here.csvs, here.unapprovedPlans(o.spec.Package))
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
	plan := &engine.Plan{
		State:           report.Current,
		Action:          report.Removed,
		PreviousVersion: here.version(),
		Changes:         removal.Changes(),
		Kept:            removal.Kept,
		Lock:            o.Lock(),
		Execute:         func(ctx context.Context) (report.Outputs, error) { return nil, o.remove(ctx, env, here, removal) },
	}
	for _, sub := range here.waitingFor(removal.Objects) {
		if sub != here.own {
			plan.Elsewhere = append(plan.Elsewhere, sub.statusChange(sub.installedCSV))
		}
	}
	return plan, nil
}

// remove deletes the Subscription first, since it would bring the CSV back, and the group last, since OLM cleans up
// after a CSV by its group.
func (o *Operator) remove(ctx context.Context, env *engine.Env, before *site, removal *remove.Removal) error {
	if err := removal.Take(object.Subscription).Execute(ctx, true); err != nil {
		return err
	}
	now, err := o.readQuietSite(ctx, env)
	if err != nil {
		return err
	}
	if now.own == nil {
		// OLM has gone on working for the Subscription until now.
		late, err := env.Guard().Plan(ctx, slices.Concat(
			without(now.csvs, before.csvs), without(now.unapprovedPlans(o.spec.Package), before.plans)))
		if err != nil {
			return err
		}
		removal.Objects = append(removal.Objects, late.Objects...)
	}
	if err := removal.Take(object.CSV).Execute(ctx, env.Wait); err != nil {
		return err
	}
	if err := now.withdraw(ctx, env, removal.Take(object.InstallPlan)); err != nil {
		return err
	}
	return removal.Execute(ctx, env.Wait)
}

// readQuietSite first lets OLM end what it has begun, since a running InstallPlan would create its CSV again.
// Whatever hangs is given up on: it must not keep the operator from being removed.
func (o *Operator) readQuietSite(ctx context.Context, env *engine.Env) (*site, error) {
	here, err := readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package)
	if err != nil || env.DryRun() {
		return here, err
	}
	readAfter := func(grace time.Duration, goals ...await.Goal) (*site, error) {
		limited, cancel := context.WithTimeout(ctx, grace)
		defer cancel()
		_ = env.Waiter.Until(limited, goals...)
		return readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package)
	}
	if here.own != nil && len(here.groups) == 1 && !isResolved(here.own.Object).Ready {
		if here, err = readAfter(resolutionGrace, await.Goal{Object: here.own.Object, Rule: isResolved}); err != nil {
			return nil, err
		}
	}
	var running []await.Goal
	for _, plan := range here.plans {
		if !planRests(plan).Ready && here.installs(plan, o.spec.Package) {
			running = append(running, await.Goal{Object: plan, Rule: planRests})
		}
	}
	if len(running) == 0 {
		return here, nil
	}
	return readAfter(planGrace, running...)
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
		for _, dependency := range withDependencies([]bundle{bundleOf(csv)}, here.installedBundles())[1:] {
			kept = append(kept, object.NewRef(object.CSV, o.spec.Namespace, dependency.csv).Kept(fmt.Sprintf(
				"it is a dependency of %s; `kubectl bootstrap operator uninstall %s -n %s` removes it",
				o.spec.Package, dependency.pkg, o.spec.Namespace)))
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
