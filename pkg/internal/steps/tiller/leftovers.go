package tiller

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// leftovers returns what another installer put in the Deployment that would
// contradict the settings. The rest of its work, such as tolerations, stays.
func leftovers(live, desired *object.Object) *object.Object {
	if object.KindOf(live) != object.Deployment {
		return nil
	}
	have, want := object.As[appsv1.Deployment](live).
		Spec.Template.Spec, object.As[appsv1.Deployment](desired).
		Spec.Template.Spec
	haveContainer, wantContainer := tillerContainer(have), tillerContainer(want)

	container := corev1.Container{Name: haveContainer.Name, Command: haveContainer.Command}
	if len(wantContainer.Args) == 0 {
		container.Args = haveContainer.Args
	}
	for _, env := range haveContainer.Env {
		ours := env.Name == "TILLER_HISTORY" || strings.HasPrefix(env.Name, "TILLER_TLS_")
		if ours &&
			!slices.ContainsFunc(wantContainer.Env, func(wanted corev1.EnvVar) bool { return wanted.Name == env.Name }) {
			container.Env = append(container.Env, env)
		}
	}
	stale := func(volume string) bool {
		return volume == tokenVolume(haveContainer) || (volume == certsVolume && len(want.Volumes) == 0)
	}
	container.VolumeMounts = slices.DeleteFunc(
		slices.Clone(haveContainer.VolumeMounts),
		func(mount corev1.VolumeMount) bool { return !stale(mount.Name) },
	)
	pod := corev1.PodSpec{
		HostNetwork:  have.HostNetwork && !want.HostNetwork,
		NodeSelector: maps.Clone(have.NodeSelector),
		Volumes: slices.DeleteFunc(slices.Clone(have.Volumes), func(volume corev1.Volume) bool {
			return !stale(volume.Name)
		}),
	}
	maps.DeleteFunc(pod.NodeSelector, func(key, _ string) bool { _, wanted := want.NodeSelector[key]; return wanted })
	if pod.HostNetwork {
		// The server filled in host ports, which would go on claiming the node's.
		container.Ports = haveContainer.Ports
	}
	if !pod.HostNetwork && container.Name == containerName &&
		len(pod.NodeSelector)+len(pod.Volumes)+len(container.Command)+len(container.Args)+len(container.Env) == 0 {
		return nil
	}
	pod.Containers = []corev1.Container{container}
	return object.From(&appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: live.GetAPIVersion(), Kind: live.GetKind()},
		ObjectMeta: metav1.ObjectMeta{Name: live.GetName(), Namespace: live.GetNamespace()},
		Spec:       appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: pod}},
	})
}
