package main

import (
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// syncSubscriptions resolves each namespace as a whole, as OLM does.
func (c client) syncSubscriptions() error {
	done := map[string]bool{}
	return each(c, subscriptions, func(sub subscription) error {
		if done[sub.Namespace] {
			return nil
		}
		done[sub.Namespace] = true
		return c.resolve(sub.Namespace)
	})
}

// resolution is the next step of every Subscription in a namespace.
type resolution struct {
	subs    []subscription
	present []csv
	plans   []installPlan
}

func (c client) resolve(namespace string) (err error) {
	var r resolution
	groups, err := list[operatorGroup](c, at(operatorGroups, namespace))
	if err != nil || len(groups) != 1 {
		return err // OLM too says nothing
	}
	if r.subs, err = list[subscription](c, at(subscriptions, namespace)); err != nil {
		return err
	}
	if r.present, err = list[csv](c, at(csvs, namespace)); err != nil {
		return err
	}
	if r.plans, err = list[installPlan](c, at(installPlans, namespace)); err != nil {
		return err
	}

	// The status catches up in a round of its own, so it trails the CSV's.
	for _, sub := range r.subs {
		if status := r.observed(sub); status.InstalledCSV != sub.Status.InstalledCSV ||
			status.CurrentCSV != sub.Status.CurrentCSV {
			return c.updateSubscription(sub, status)
		}
	}
	if err := c.checkSources(namespace); err != nil {
		return c.failResolution(r, "ErrorPreventedResolution", err.Error())
	}
	var bundles []bundle
	for _, sub := range r.subs {
		next, err := r.next(sub, c.channelOf(sub))
		if err != nil {
			return c.failResolution(r, "ConstraintsNotSatisfiable", "constraints not satisfiable: "+err.Error())
		}
		if next != nil {
			bundles = append(bundles, bundle{csv: *next, sub: sub})
		}
	}
	if bundles, err = c.withDependencies(r, bundles); err != nil {
		return c.failResolution(r, "ConstraintsNotSatisfiable", "constraints not satisfiable: "+err.Error())
	}
	return c.offer(r, bundles)
}

func (r resolution) has(name string) bool {
	return slices.ContainsFunc(r.present, func(v csv) bool { return v.Name == name })
}

func (r resolution) plan(name string) (installPlan, bool) {
	i := slices.IndexFunc(r.plans, func(p installPlan) bool { return p.Name == name })
	if i < 0 {
		return installPlan{}, false
	}
	return r.plans[i], true
}

func (r resolution) observed(sub subscription) subscriptionStatus {
	status := sub.Status
	if plan := sub.Annotations[generatedBy]; plan != "" && status.InstallPlanRef.Name == "" {
		status.CurrentCSV, status.InstallPlanRef = sub.Spec.StartingCSV, planRef{plan, sub.Namespace}
	}
	status.Conditions = []condition{
		{"CatalogSourcesUnhealthy", "False", "AllCatalogSourcesHealthy", "all available catalogsources are healthy"},
	}
	if plan, found := r.plan(status.InstallPlanRef.Name); found && plan.Status.Phase != "Complete" &&
		(plan.Spec.Approved || !r.has(status.CurrentCSV)) {
		status.Conditions = append(status.Conditions, condition{"InstallPlanPending", "True", plan.Status.Phase, ""})
	} else if r.has(status.CurrentCSV) {
		status.State, status.InstalledCSV = "AtLatestKnown", status.CurrentCSV
	}
	return status
}

// packagesFor returns those of a Subscription's catalog.
func (c client) packagesFor(sub subscription) []operatorPackage {
	var source catalogSource
	if c.get(at(catalogSources, sub.Spec.SourceNamespace, sub.Spec.Source), &source) != nil {
		return nil
	}
	return source.packages()
}

// channelOf returns the CSVs that a Subscription follows, oldest first.
func (c client) channelOf(sub subscription) []csv {
	for _, offered := range c.packagesFor(sub) {
		for _, channel := range offered.Channels {
			if offered.Name == sub.Spec.Name && (sub.Spec.Channel == "" || sub.Spec.Channel == channel.Name) {
				return channel.CSVs
			}
		}
	}
	return nil
}

// next returns the CSV that a Subscription should install now, or nil.
func (r resolution) next(sub subscription, channel []csv) (*csv, error) {
	if len(channel) == 0 {
		return nil, fmt.Errorf(
			"no operators found in package %s in the catalog referenced by subscription %s, subscription %[2]s exists",
			sub.Spec.Name,
			sub.Name,
		)
	}
	for _, v := range channel {
		if sub.Status.CurrentCSV == "" && r.has(v.Name) {
			return nil, fmt.Errorf("clusterserviceversion %s exists and is not referenced by a subscription", v.Name)
		}
	}
	i := len(channel) - 1
	if installed := sub.Status.InstalledCSV; r.has(installed) {
		i = slices.IndexFunc(channel, func(v csv) bool { return v.Spec.Replaces == installed })
	} else if installed != "" && installed != sub.Status.CurrentCSV {
		// OLM goes on waiting for the upgrade of a CSV that has been deleted.
		i = slices.IndexFunc(channel, func(v csv) bool { return v.Name == sub.Status.CurrentCSV })
	} else if sub.Spec.StartingCSV != "" {
		i = slices.IndexFunc(channel, func(v csv) bool { return v.Name == sub.Spec.StartingCSV })
	}
	if i < 0 {
		return nil, nil
	}
	return &channel[i], nil
}

func (c client) failResolution(r resolution, reason, message string) error {
	for _, sub := range r.subs {
		status := r.observed(sub)
		status.Conditions = append(status.Conditions, condition{"ResolutionFailed", "True", reason, message})
		if err := c.updateSubscription(sub, status); err != nil {
			return err
		}
	}
	return nil
}

// offer makes one plan for all that is due, once the next step of any Subscription has changed. Only those refer to the
// new plan. As in OLM, a plan that has been deleted is not made again.
func (c client) offer(r resolution, bundles []bundle) error {
	name, changed := "install-"+rand.String(5), map[string]string{}
	for _, b := range bundles {
		if !b.isDependency && b.csv.Name != b.sub.Status.CurrentCSV {
			changed[b.sub.Name] = b.csv.Name
		}
	}
	if len(changed) > 0 {
		if err := c.createPlan(r, name, bundles); err != nil {
			return err
		}
	}
	for _, sub := range r.subs {
		status := r.observed(sub)
		if next := changed[sub.Name]; next != "" {
			status.State, status.CurrentCSV, status.InstallPlanRef = "UpgradePending", next, planRef{name, sub.Namespace}
		}
		if err := c.updateSubscription(sub, status); err != nil {
			return err
		}
	}
	return nil
}

// createPlan makes every Subscription an owner of the plan, and one that is manual makes the whole plan manual.
func (c client) createPlan(r resolution, name string, bundles []bundle) error {
	var plan installPlan
	plan.TypeMeta = metav1.TypeMeta{APIVersion: "operators.coreos.com/v1alpha1", Kind: "InstallPlan"}
	plan.Name, plan.Namespace = name, r.subs[0].Namespace
	plan.Spec.Approval, plan.Spec.Approved, plan.Spec.Generation = "Automatic", true, 1
	phase := "Installing"
	for _, earlier := range r.plans {
		plan.Spec.Generation = max(plan.Spec.Generation, earlier.Spec.Generation+1)
	}
	for _, sub := range r.subs {
		plan.OwnerReferences = append(plan.OwnerReferences, sub.asOwner()...)
		if sub.Spec.InstallPlanApproval == "Manual" {
			plan.Spec.Approval, plan.Spec.Approved, phase = "Manual", false, "RequiresApproval"
		}
	}
	var steps []step
	for _, b := range bundles {
		plan.Spec.CSVNames, steps = append(plan.Spec.CSVNames, b.csv.Name), append(steps, b.steps(name)...)
	}
	if err := c.create(at(installPlans, plan.Namespace), plan); err != nil {
		return err
	}
	return c.setStatus(installPlans, plan.object, fields{"phase": phase, "catalogSources": []string{}, "plan": steps})
}

func (c client) updateSubscription(sub subscription, status subscriptionStatus) error {
	if reflect.DeepEqual(sub.Status, status) {
		return nil
	}
	return c.setStatus(subscriptions, sub.object, struct {
		subscriptionStatus
		LastUpdated metav1.Time `json:"lastUpdated"`
	}{status, metav1.Now()})
}
