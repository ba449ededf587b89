package tiller

import (
	"cmp"
	"context"
	"net"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	defaultStorage = "configmap"
	tokenPath      = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// running is how an existing Tiller is set up, whoever installed it.
type running struct {
	version, storage, account   string
	hostNetwork, tls, tlsVerify bool
	// loopback says that it listens on the loopback address only.
	loopback bool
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
		on, err := strconv.ParseBool(value)
		return (given && (err != nil || on)) || slices.ContainsFunc(container.Env, func(env corev1.EnvVar) bool {
			return env.Name == variable && (env.Value != "" || env.ValueFrom != nil)
		})
	}
	name, _, _ := strings.Cut(path.Base(container.Image), "@")
	_, tag, _ := strings.Cut(name, ":")
	storage, _ := flagValue(arguments, "storage")
	listen, _ := flagValue(arguments, "listen")
	found := &running{
		version:     tag,
		storage:     cmp.Or(storage, defaultStorage),
		account:     cmp.Or(pod.ServiceAccountName, "default"),
		hostNetwork: pod.HostNetwork,
		loopback:    isLoopback(listen),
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

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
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
