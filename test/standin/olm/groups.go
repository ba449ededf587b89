package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// syncGroups gives each OperatorGroup its status and its ClusterRoles, which outlive it.
func (c client) syncGroups() error {
	return each(c, operatorGroups, func(group operatorGroup) error {
		if slices.Equal(group.Status.Namespaces, group.targets()) {
			return nil
		}
		for _, level := range []string{"admin", "edit", "view"} {
			name := "olm.og." + group.Name + "." + level + "-" + group.Namespace
			if err := c.create(at(clusterRoles, ""),
				fields{"metadata": metav1.ObjectMeta{Name: name, Labels: group.ownerLabels()}}); err != nil {
				return err
			}
		}
		return c.setStatus(operatorGroups, group.object, fields{"namespaces": group.targets(), "lastUpdated": metav1.Now()})
	})
}

func (g operatorGroup) targets() []string {
	if len(g.Spec.TargetNamespaces) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return g.Spec.TargetNamespaces
}

func (g operatorGroup) installMode() string {
	switch targets := g.targets(); {
	case len(targets) > 1:
		return "MultiNamespace"
	case targets[0] == metav1.NamespaceAll:
		return "AllNamespaces"
	case targets[0] == g.Namespace:
		return "OwnNamespace"
	}
	return "SingleNamespace"
}

// copyToTargets puts a copy of a CSV into each other namespace that its operator serves.
func (c client) copyToTargets(v csv, group operatorGroup) error {
	all, err := list[object](c, at(namespaces, ""))
	for _, namespace := range all {
		served := group.installMode() == "AllNamespaces" || slices.Contains(group.targets(), namespace.Name)
		if !served || namespace.Name == v.Namespace || namespace.DeletionTimestamp != nil {
			continue
		}
		copied := csv{
			object: object{v.TypeMeta, metav1.ObjectMeta{Name: v.Name, Labels: map[string]string{copiedFrom: v.Namespace}}},
			Spec:   v.Spec,
		}
		if err := c.create(at(csvs, namespace.Name), copied); err != nil {
			return err
		}
	}
	return err
}
