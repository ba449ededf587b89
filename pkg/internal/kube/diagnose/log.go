package diagnose

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

// More of a log is read than is shown, so that a secret across the cut is still found whole.
const (
	logLines = 50
	logBytes = 4 << 20
)

// readLog returns what it can get: the diagnosis stands without the log.
func readLog(ctx context.Context, cluster *kube.Cluster, finding Finding) string {
	for _, previous := range []bool{finding.previousLog, !finding.previousLog} {
		options := &corev1.PodLogOptions{
			Container:  finding.Container,
			Previous:   previous,
			TailLines:  new(int64(logLines)),
			LimitBytes: new(int64(logBytes)),
		}
		log, err := cluster.Typed.CoreV1().Pods(finding.Namespace).GetLogs(finding.Pod, options).DoRaw(ctx)
		if text := wholeLines(log); err == nil && text != "" &&
			!strings.HasPrefix(text, "unable to retrieve container logs") {
			tellSecrets(ctx, cluster, finding)
			return text
		}
	}
	return ""
}

// tellSecrets has the Secrets that a pod can read masked, whoever made them, as far as the user may read them too.
func tellSecrets(ctx context.Context, cluster *kube.Cluster, finding Finding) {
	core := cluster.Typed.CoreV1()
	pod, err := core.Pods(finding.Namespace).Get(ctx, finding.Pod, metav1.GetOptions{})
	if err != nil {
		return
	}
	for name := range secretsOf(pod.Spec) {
		if secret, err := core.Secrets(finding.Namespace).Get(ctx, name, metav1.GetOptions{}); err == nil {
			for _, value := range secret.Data {
				progress.Secret(ctx, string(value))
			}
		}
	}
}

func secretsOf(pod corev1.PodSpec) sets.Set[string] {
	names := sets.New[string]()
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				names.Insert(variable.ValueFrom.SecretKeyRef.Name)
			}
		}
		for _, source := range container.EnvFrom {
			if source.SecretRef != nil {
				names.Insert(source.SecretRef.Name)
			}
		}
	}
	for _, volume := range pod.Volumes {
		if volume.Secret != nil {
			names.Insert(volume.Secret.SecretName)
		}
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				names.Insert(source.Secret.Name)
			}
		}
	}
	return names
}
