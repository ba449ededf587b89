package operator

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// installs reports whether a plan installs a package for a Subscription that it has or had.
func (s *site) installs(plan *object.Object, pkg string) bool {
	return slices.ContainsFunc(bundlesIn(plan), func(b bundle) bool {
		if s.own != nil {
			return s.own.follows(b)
		}
		return !b.isDependency && cmp.Or(b.pkg, stem(b.csv)) == pkg
	})
}

// unapprovedPlans returns those of a package. Every Subscription in the namespace owns them, so they outlive its own.
func (s *site) unapprovedPlans(pkg string) []*object.Object {
	return slices.DeleteFunc(slices.Clone(s.plans), func(plan *object.Object) bool {
		return isApproved(plan) || !s.installs(plan, pkg)
	})
}

// waitingFor returns the Subscriptions that wait for one of the InstallPlans among some objects.
func (s *site) waitingFor(objects []*object.Object) []*subscription {
	plans := object.ByRef(objects)
	return slices.DeleteFunc(s.subscriptions(), func(sub *subscription) bool {
		return plans[object.NewRef(object.InstallPlan, sub.GetNamespace(), sub.plan)] == nil || s.hasCSV(sub.currentCSV)
	})
}

// withdraw deletes plans. The Subscriptions that wait for them get new ones, since they would wait for ever.
func (s *site) withdraw(ctx context.Context, env *engine.Env, plans *remove.Removal) error {
	for _, sub := range s.waitingFor(plans.Objects) {
		if err := sub.askForNewPlan(ctx, env.Cluster); err != nil {
			return err
		}
	}
	return plans.Execute(ctx, true)
}
