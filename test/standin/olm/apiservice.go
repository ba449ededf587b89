package main

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

const certificateDir = "/apiserver.local.config/certificates"

// installAPIServices makes what OLM makes around a CSV that serves an API.
func (c client) installAPIServices(v csv) error {
	for _, api := range v.Spec.APIServices.Owned {
		server, service := v.Spec.Install.Spec.Deployments[0], v.Name+"-service"
		certificate, key, err := cert.GenerateSelfSignedCertKey(service+"."+v.Namespace+".svc", nil, nil)
		if err != nil {
			return err
		}
		owned := func(name string) metav1.ObjectMeta {
			return metav1.ObjectMeta{Name: name, OwnerReferences: v.asOwner()}
		}
		labelled := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Labels: v.ownerLabels()} }
		binding := func(meta metav1.ObjectMeta, kind, role string) fields {
			return fields{
				"metadata": meta,
				"roleRef":  rbacv1.RoleRef{Kind: kind, Name: role},
				"subjects": []rbacv1.Subject{
					{Kind: "ServiceAccount", Namespace: v.Namespace, Name: server.Spec.Template.Spec.ServiceAccountName},
				},
			}
		}
		err = errors.Join(
			c.create(at(secrets, v.Namespace),
				fields{"metadata": owned(service + "-cert"), "data": fields{"tls.crt": certificate, "tls.key": key}}),
			c.create(at(services, v.Namespace), fields{"metadata": owned(service), "spec": fields{
				"selector": server.Spec.Selector.MatchLabels,
				"ports":    []fields{{"name": "5443", "port": 5443}},
			}}),
			c.create(at(clusterRoleBindings, ""),
				binding(labelled(service+"-system:auth-delegator"), "ClusterRole", "system:auth-delegator")),
			c.create(at(roleBindings, metav1.NamespaceSystem),
				binding(metav1.ObjectMeta{Name: service + "-auth-reader"}, "Role", "extension-apiserver-authentication-reader")),
			c.create(at(apiServices, ""), fields{"metadata": labelled(api.Version + "." + api.Group), "spec": fields{
				"group": api.Group, "version": api.Version, "groupPriorityMinimum": 2000, "versionPriority": 15,
				"service":               fields{"namespace": v.Namespace, "name": service, "port": 5443},
				"insecureSkipTLSVerify": true,
			}}),
			c.installAPIRoles(api),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

// installAPIRoles makes the ClusterRoles for using an API. They belong to its APIService.
func (c client) installAPIRoles(api definition) error {
	var owner object
	err := c.get(at(apiServices, "", api.Version+"."+api.Group), &owner)
	if err != nil {
		return err
	}
	for _, level := range []string{"admin", "edit", "view"} {
		meta := metav1.ObjectMeta{Name: api.Name + "-" + api.Version + "-" + level, OwnerReferences: owner.asOwner()}
		err = errors.Join(err, c.create(at(clusterRoles, ""), fields{"metadata": meta}))
	}
	return err
}

func mountCertificate(pod *corev1.PodSpec, v csv) {
	const volume = "apiservice-cert"
	pod.Volumes = append(pod.Volumes, corev1.Volume{
		Name:         volume,
		VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: v.Name + "-service-cert"}},
	})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts,
		corev1.VolumeMount{Name: volume, MountPath: certificateDir})
}
