package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	cleanupFinalizer = "operators.coreos.com/csv-cleanup"
	copiedFrom       = "olm.copiedFrom"
	specHash         = "olm.deployment-spec-hash"
)

func (c client) syncCSVs() error {
	all, err := list[csv](c, at(csvs, ""))
	for _, v := range all {
		err = errors.Join(err, c.syncCSV(v, all))
	}
	return err
}

func (c client) syncCSV(v csv, all []csv) error {
	if origin := v.Labels[copiedFrom]; origin != "" {
		if slices.ContainsFunc(all, func(o csv) bool { return o.Namespace == origin && o.Name == v.Name }) {
			return c.setPhase(v, "Succeeded", "Copied", "The operator is running in "+origin+" but is managing this namespace")
		}
		return c.remove(at(csvs, v.Namespace, v.Name))
	}
	if v.DeletionTimestamp != nil {
		return c.finalize(v)
	}
	asApplied := slices.ContainsFunc(v.Spec.Install.Spec.Deployments, func(d namedDeployment) bool {
		return d.Label == nil
	})
	if asApplied || !slices.Contains(v.Finalizers, cleanupFinalizer) || strings.HasPrefix(v.Spec.Version, "v") {
		return c.rewrite(v)
	}
	if i := slices.IndexFunc(all, func(o csv) bool {
		return o.Namespace == v.Namespace && o.Spec.Replaces == v.Name
	}); i >= 0 {
		if all[i].Status.Phase == "Succeeded" || all[i].Status.Phase == "Replacing" {
			return c.remove(at(csvs, v.Namespace, v.Name))
		}
		return c.setPhase(v, "Replacing", "BeingReplaced", "being replaced by csv: "+all[i].Name)
	}

	groups, err := list[operatorGroup](c, at(operatorGroups, v.Namespace))
	switch {
	case err != nil:
		return err
	case len(groups) == 0:
		return c.setPhase(v, "Failed", "NoOperatorGroup", "csv in namespace with no operatorgroups")
	case len(groups) > 1:
		return c.setPhase(v, "Failed", "TooManyOperatorGroups",
			"csv created in namespace with multiple operatorgroups, can't pick one automatically")
	case !slices.Contains(v.Spec.InstallModes, installMode{groups[0].installMode(), true}):
		return c.setPhase(v, "Failed", "UnsupportedOperatorGroup", groups[0].installMode()+" InstallModeType not supported")
	}
	return c.advance(v, groups[0])
}

// rewrite changes a CSV as OLM does by decoding and saving it, and so takes over those fields.
func (c client) rewrite(v csv) error {
	var whole struct {
		Spec struct {
			Install struct {
				Spec struct{ Deployments []fields }
			}
		}
	}
	if err := c.get(at(csvs, v.Namespace, v.Name), &whole); err != nil {
		return err
	}
	for _, deployment := range whole.Spec.Install.Spec.Deployments {
		deployment["label"] = fields{}
	}
	return c.patch(at(csvs, v.Namespace, v.Name), fields{
		"metadata": fields{"resourceVersion": v.ResourceVersion, "finalizers": []string{cleanupFinalizer}},
		"spec": fields{
			"version": strings.TrimPrefix(v.Spec.Version, "v"),
			"install": fields{"spec": fields{"deployments": whole.Spec.Install.Spec.Deployments}},
		},
	})
}

func (c client) advance(v csv, group operatorGroup) error {
	switch v.Status.Phase {
	case "", "Failed":
		return c.setPhase(v, "Pending", "RequirementsUnknown", "requirements not yet checked")
	case "Pending":
		return c.setPhase(v, "InstallReady", "AllRequirementsMet", "all requirements found, attempting install")
	case "InstallReady":
		if err := errors.Join(c.installAPIServices(v), c.installDeployments(v), c.copyToTargets(v, group)); err != nil {
			return err
		}
		return c.setPhase(v, "Installing", "InstallSucceeded", "waiting for install components to report healthy")
	}
	for _, wanted := range v.Spec.Install.Spec.Deployments {
		var live appsv1.Deployment
		switch err := c.get(at(deployments, v.Namespace, wanted.Name), &live); {
		case err != nil && !apierrors.IsNotFound(err):
			return err
		case live.Labels[specHash] != wanted.hash():
			return c.setPhase(v, "InstallReady", "ComponentUnhealthy", "installing: deployment changed")
		// Like OLM, this is content with any available pod, so Succeeded can come before the rollout's end.
		case live.Status.ObservedGeneration < live.Generation || live.Status.AvailableReplicas == 0:
			return c.setPhase(v, "Installing", "InstallWaiting",
				"installing: waiting for deployment "+wanted.Name+" to become ready")
		}
	}
	return c.setPhase(v, "Succeeded", "InstallSucceeded", "install strategy completed with no errors")
}

func (d namedDeployment) hash() string {
	data, _ := json.Marshal(d.Spec)
	return fmt.Sprintf("%x", crc32.ChecksumIEEE(data))
}

func (c client) installDeployments(v csv) error {
	for _, wanted := range v.Spec.Install.Spec.Deployments {
		meta := metav1.ObjectMeta{Name: wanted.Name, Labels: v.ownerLabels(), OwnerReferences: v.asOwner()}
		meta.Labels[specHash] = wanted.hash()
		spec := wanted.Spec.DeepCopy()
		if len(v.Spec.APIServices.Owned) > 0 {
			mountCertificate(&spec.Template.Spec, v)
		}
		deployment := fields{"metadata": meta, "spec": spec}
		if err := errors.Join(c.create(at(deployments, v.Namespace), deployment),
			c.patch(at(deployments, v.Namespace, wanted.Name), deployment)); err != nil {
			return err
		}
	}
	return nil
}

func (c client) finalize(v csv) error {
	for _, collection := range []string{apiServices, clusterRoleBindings} {
		if err := c.removeAll(at(collection, ""), v.ownerLabels()); err != nil {
			return err
		}
	}
	return c.patch(at(csvs, v.Namespace, v.Name), fields{"metadata": fields{"finalizers": nil}})
}

func (c client) setPhase(v csv, phase, reason, message string) error {
	if v.Status.Phase == phase && v.Status.Reason == reason {
		return nil
	}
	return c.setStatus(csvs, v.object, fields{"phase": phase, "reason": reason, "message": message})
}
