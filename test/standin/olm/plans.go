package main

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// generatedBy names, on the Subscription of a dependency, the plan that made it.
const generatedBy = "olm.generated-by"

func (c client) syncPlans() error {
	return each(c, installPlans, func(plan installPlan) error {
		var phase string
		switch {
		case plan.Status.Phase == "Complete", len(plan.Status.Steps) == 0:
			return nil
		case plan.Status.Phase == "Installing":
			if err := c.execute(plan); err != nil {
				return err
			}
			phase = "Complete"
		case plan.Spec.Approved:
			phase = "Installing"
		default:
			return nil
		}
		return c.setStatus(installPlans, plan.object, fields{"phase": phase})
	})
}

// execute creates what a plan's status lists. Like OLM, it does not ask whether a Subscription still wants that.
func (c client) execute(plan installPlan) error {
	collections := map[string]string{
		"CustomResourceDefinition": at(crds, ""),
		"ClusterServiceVersion":    at(csvs, plan.Namespace),
		"Subscription":             at(subscriptions, plan.Namespace),
	}
	for _, step := range plan.Status.Steps {
		if err := c.create(collections[step.Resource.Kind], json.RawMessage(step.Resource.Manifest)); err != nil {
			return err
		}
	}
	return nil
}

// bundle is a CSV, and the Subscription that it is installed for.
type bundle struct {
	csv csv
	sub subscription
	// isDependency says that the Subscription does not exist yet.
	isDependency bool
}

func (b bundle) steps(plan string) []step {
	var steps []step
	add := func(kind, name string, manifest any) {
		text, _ := json.Marshal(manifest)
		steps = append(steps, step{Resolving: b.csv.Name, Status: "Unknown", Resource: stepResource{
			Kind: kind, Name: name, Manifest: string(text), SourceName: b.sub.Spec.Source,
			SourceNamespace: b.sub.Spec.SourceNamespace,
		}})
	}
	for _, owned := range b.csv.Spec.CRDs.Owned {
		add("CustomResourceDefinition", owned.Name, crdFor(owned))
	}
	v := b.csv
	v.Labels = map[string]string{"operators.coreos.com/" + b.sub.Spec.Name + "." + b.sub.Namespace: ""}
	v.Annotations = map[string]string{"operatorframework.io/properties": b.properties()}
	add(v.Kind, v.Name, v)
	if settings := b.sub.Spec; b.isDependency {
		add("Subscription", b.sub.Name, fields{
			"apiVersion": v.APIVersion, "kind": "Subscription",
			"metadata": metav1.ObjectMeta{Name: b.sub.Name, Annotations: map[string]string{generatedBy: plan}},
			"spec": fields{
				"name": settings.Name, "channel": settings.Channel, "source": settings.Source,
				"sourceNamespace": settings.SourceNamespace, "startingCSV": v.Name, "installPlanApproval": "Automatic",
			},
		})
	}
	return steps
}

func (b bundle) properties() string {
	properties := []fields{
		{"type": "olm.package", "value": fields{"packageName": b.sub.Spec.Name, "version": b.csv.Spec.Version}},
	}
	add := func(kind string, apis []definition) {
		for _, api := range apis {
			_, group, _ := strings.Cut(api.Name, ".")
			properties = append(properties,
				fields{"type": kind, "value": fields{"group": group, "version": api.Version, "kind": api.Kind}})
		}
	}
	add("olm.gvk", b.csv.Spec.CRDs.Owned)
	add("olm.gvk.required", b.csv.Spec.CRDs.Required)
	text, _ := json.Marshal(fields{"properties": properties})
	return string(text)
}

func crdFor(owned definition) fields {
	plural, group, _ := strings.Cut(owned.Name, ".")
	return fields{
		"metadata": fields{"name": owned.Name},
		"spec": fields{
			"group": group,
			"scope": "Namespaced",
			"names": fields{"kind": owned.Kind, "plural": plural},
			"versions": []fields{{
				"name": owned.Version, "served": true, "storage": true,
				"schema": fields{"openAPIV3Schema": fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
			}},
		},
	}
}
