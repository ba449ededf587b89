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
		if status := r.observed(sub); status.InstalledCSV != sub.Status.InstalledCSV {
			return c.updateSubscription(sub, status)
		}
	}
	if err := c.checkSources(namespace); err != nil {
		return c.failResolution(r, "ErrorPreventedResolution", err.Error())
	}
	next := map[string]string{}
	for _, sub := range r.subs {
		if next[sub.Name], err = r.next(sub, c.channelOf(sub)); err != nil {
			return c.failResolution(r, "ConstraintsNotSatisfiable", "constraints not satisfiable: "+err.Error())
		}
	}
	return c.offer(r, next)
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
	status.Conditions = []condition{
		{"CatalogSourcesUnhealthy", "False", "AllCatalogSourcesHealthy", "all available catalogsources are healthy"},
	}
	if plan, found := r.plan(status.InstallPlanRef.Name); found && plan.Status.Phase != "Complete" {
		status.Conditions = append(status.Conditions, condition{"InstallPlanPending", "True", plan.Status.Phase, ""})
	} else if r.has(status.CurrentCSV) {
		status.State, status.InstalledCSV = "AtLatestKnown", status.CurrentCSV
	}
	return status
}

// channelOf returns the CSVs that a Subscription follows, oldest first.
func (c client) channelOf(sub subscription) []csv {
	var source catalogSource
	if c.get(at(catalogSources, sub.Spec.SourceNamespace, sub.Spec.Source), &source) != nil {
		return nil
	}
	for _, offered := range source.packages() {
		for _, channel := range offered.Channels {
			if offered.Name == sub.Spec.Name && (sub.Spec.Channel == "" || sub.Spec.Channel == channel.Name) {
				return channel.CSVs
			}
		}
	}
	return nil
}

// next names the CSV that a Subscription should install now, if any.
func (r resolution) next(sub subscription, channel []csv) (string, error) {
	if len(channel) == 0 {
		return "", fmt.Errorf(
			"no operators found in package %s in the catalog referenced by subscription %s, subscription %[2]s exists",
			sub.Spec.Name,
			sub.Name,
		)
	}
	for _, v := range channel {
		switch {
		case len(v.Spec.CRDs.Required) > 0:
			return "", fmt.Errorf("bundle %s requires an operator providing an API with kind: %s", v.Name,
				v.Spec.CRDs.Required[0].Kind)
		case sub.Status.CurrentCSV == "" && r.has(v.Name):
			return "", fmt.Errorf("clusterserviceversion %s exists and is not referenced by a subscription", v.Name)
		}
	}
	if installed := sub.Status.InstalledCSV; r.has(installed) {
		if i := slices.IndexFunc(channel, func(v csv) bool { return v.Spec.Replaces == installed }); i >= 0 {
			return channel[i].Name, nil
		}
		return "", nil
	}
	if sub.Spec.StartingCSV != "" {
		return sub.Spec.StartingCSV, nil
	}
	return channel[len(channel)-1].Name, nil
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

// offer makes one plan for all that is due, once any Subscription has no plan for its next step.
// One manual Subscription makes the whole plan manual.
func (c client) offer(r resolution, next map[string]string) error {
	var plan installPlan
	plan.TypeMeta = metav1.TypeMeta{APIVersion: "operators.coreos.com/v1alpha1", Kind: "InstallPlan"}
	plan.Name, plan.Spec.Approval, plan.Spec.Approved, plan.Spec.Generation = "install-"+rand.String(
		5,
	), "Automatic", true, 1
	for _, earlier := range r.plans {
		plan.Spec.Generation = max(plan.Spec.Generation, earlier.Spec.Generation+1)
	}
	due := map[string]bool{}
	for _, sub := range r.subs {
		if sub.Spec.InstallPlanApproval == "Manual" {
			plan.Spec.Approval, plan.Spec.Approved = "Manual", false
		}
		if name := next[sub.Name]; name != "" {
			plan.Namespace, plan.Spec.CSVNames = sub.Namespace, append(plan.Spec.CSVNames, name)
			plan.OwnerReferences = append(plan.OwnerReferences, sub.asOwner()...)
			if _, planned := r.plan(sub.Status.InstallPlanRef.Name); name != sub.Status.CurrentCSV || !planned {
				due[sub.Name] = true
			}
		}
	}
	if len(due) > 0 {
		if err := c.create(at(installPlans, plan.Namespace), plan); err != nil {
			return err
		}
	}
	for _, sub := range r.subs {
		status := r.observed(sub)
		if due[sub.Name] {
			status.State, status.CurrentCSV, status.InstallPlanRef = "UpgradePending", next[sub.Name], planRef{
				plan.Name,
				plan.Namespace,
			}
		}
		if err := c.updateSubscription(sub, status); err != nil {
			return err
		}
	}
	return nil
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
