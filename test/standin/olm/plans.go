package main

import (
	"slices"
	"strings"
)

func (c client) syncPlans() error {
	return each(c, installPlans, func(plan installPlan) error {
		var phase string
		switch {
		case plan.Status.Phase == "Complete":
			return nil
		case plan.Status.Phase == "Installing":
			if err := c.execute(plan); err != nil {
				return err
			}
			phase = "Complete"
		case plan.Spec.Approved:
			phase = "Installing"
		case plan.Status.Phase == "":
			phase = "RequiresApproval"
		default:
			return nil
		}
		return c.setStatus(installPlans, plan.object, fields{"phase": phase, "catalogSources": []string{}})
	})
}

// execute creates a plan's CSVs and their CRDs.
func (c client) execute(plan installPlan) error {
	subs, err := list[subscription](c, at(subscriptions, plan.Namespace))
	if err != nil {
		return err
	}
	for _, sub := range subs {
		for _, v := range c.channelOf(sub) {
			if !slices.Contains(plan.Spec.CSVNames, v.Name) {
				continue
			}
			for _, owned := range v.Spec.CRDs.Owned {
				if err := c.create(at(crds, ""), crdFor(owned)); err != nil {
					return err
				}
			}
			v.Labels = map[string]string{"operators.coreos.com/" + sub.Spec.Name + "." + sub.Namespace: ""}
			v.Annotations = map[string]string{"operatorframework.io/properties": `{"properties":[{"type":"olm.package",` +
				`"value":{"packageName":"` + sub.Spec.Name + `","version":"` + v.Spec.Version + `"}}]}`}
			if err := c.create(at(csvs, plan.Namespace), v); err != nil {
				return err
			}
		}
	}
	return nil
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
