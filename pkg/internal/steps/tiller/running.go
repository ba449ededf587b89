package tiller

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

const (
	defaultStorage = "configmap"
	tokenPath      = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// running is how an existing Tiller is set up, whoever installed it.
type running struct {
	version, storage, account   string
	hostNetwork, tls, tlsVerify bool
}

func (t *Tiller) deploymentRef() object.Ref {
	return object.Ref{Group: appsv1.GroupName, Kind: "Deployment", Namespace: t.spec.Namespace, Name: deploymentName}
}

// readRunning returns nil if there is no Tiller.
func (t *Tiller) readRunning(ctx context.Context, cluster *kube.Cluster) (*running, error) {
	deployment, err := cluster.Get(ctx, t.deploymentRef())
	if deployment == nil {
		return nil, err
	}
	return describe(object.As[appsv1.Deployment](deployment).Spec.Template.Spec), nil
}

func describe(pod corev1.PodSpec) *running {
	container := tillerContainer(pod)
	arguments := slices.Concat(container.Command, container.Args)
	// Any value turns these on, even "false".
	enabled := func(variable, flag string) bool {
		value, given := flagValue(arguments, flag)
		off, err := strconv.ParseBool(value)
		return (given && (err != nil || off)) || slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool {
			return env.Name == variable && (env.Value != "" || env.ValueFrom != nil)
		})
	}
	name, _, _ := strings.Cut(path.Base(container.Image), "@")
	_, tag, _ := strings.Cut(name, ":")
	storage, _ := flagValue(arguments, "storage")
	found := &running{
		version:     tag,
		storage:     cmp.Or(storage, defaultStorage),
		account:     cmp.Or(pod.ServiceAccountName, "default"),
		hostNetwork: pod.HostNetwork,
		tlsVerify:   enabled("TILLER_TLS_VERIFY", "tls-verify"),
	}
	found.tls = found.tlsVerify || enabled("TILLER_TLS_ENABLE", "tls")
	// The Terraform module gives the pod its identity by mounting a token, named ACCOUNT-token-XXXXX.
	for _, volume := range pod.Volumes {
		if volume.Secret != nil && volume.Name == tokenVolume(container) {
			found.account, _, _ = strings.Cut(volume.Secret.SecretName, "-token")
		}
	}
	return found
}

func tillerContainer(pod corev1.PodSpec) corev1.Container {
	i := slices.IndexFunc(pod.Containers, func(container corev1.Container) bool { return container.Name == containerName })
	return pod.Containers[max(i, 0)]
}

func tokenVolume(container corev1.Container) string {
	for _, mount := range container.VolumeMounts {
		if mount.MountPath == tokenPath {
			return mount.Name
		}
	}
	return ""
}

// flagValue reads a flag as Go's flag package does: one dash or two, the value after "=" or in the next argument.
func flagValue(arguments []string, name string) (value string, given bool) {
	for i, argument := range arguments {
		flag, inline, hasValue := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		switch {
		case flag != name || !strings.HasPrefix(argument, "-"):
		case !hasValue && i+1 < len(arguments):
			value, given = arguments[i+1], true
		default:
			value, given = inline, true
		}
	}
	return value, given
}

// leftovers returns what another installer put in the Deployment that would
// contradict the settings. The rest of its work, such as tolerations, stays.
func leftovers(live, desired *object.Object) *object.Object {
	if object.KindOf(live) != object.Deployment {
		return nil
	}
	have, want := object.As[appsv1.Deployment](live).Spec.Template.Spec, object.As[appsv1.Deployment](desired).Spec.Template.Spec
	haveContainer, wantContainer := tillerContainer(have), tillerContainer(want)

	container := corev1.Container{Name: haveContainer.Name, Command: haveContainer.Command}
	if len(wantContainer.Args) == 0 {
		container.Args = haveContainer.Args
	}
	for _, env := range haveContainer.Env {
		ours := env.Name == "TILLER_HISTORY" || strings.HasPrefix(env.Name, "TILLER_TLS_")
		if ours && !slices.ContainsFunc(wantContainer.Env, func(wanted corev1.EnvVar) bool { return wanted.Name == env.Name }) {
			container.Env = append(container.Env, env)
		}
	}
	stale := func(volume string) bool {
		return volume == tokenVolume(haveContainer) || (volume == certsVolume && len(want.Volumes) == 0)
	}
	container.VolumeMounts = slices.DeleteFunc(slices.Clone(haveContainer.VolumeMounts), func(mount corev1.VolumeMount) bool { return !stale(mount.Name) })
	pod := corev1.PodSpec{
		HostNetwork:  have.HostNetwork && !want.HostNetwork,
		NodeSelector: maps.Clone(have.NodeSelector),
		Volumes:      slices.DeleteFunc(slices.Clone(have.Volumes), func(volume corev1.Volume) bool { return !stale(volume.Name) }),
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
