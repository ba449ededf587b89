package diagnose

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// WholeLog returns a container's log from its start, and has the Secrets that its pod can read masked.
func WholeLog(ctx context.Context, cluster *kube.Cluster, pod *object.Object, container string) (string, error) {
	options := &corev1.PodLogOptions{Container: container, LimitBytes: new(int64(logBytes))}
	log, err := cluster.Typed.CoreV1().Pods(pod.GetNamespace()).GetLogs(pod.GetName(), options).DoRaw(ctx)
	if err != nil {
		return "", err
	}
	tellSecrets(ctx, cluster, Finding{Problem: report.Problem{Namespace: pod.GetNamespace(), Pod: pod.GetName()}})
	return wholeLines(log), nil
}

// wholeLines drops a line that the limit has cut, since half of a secret would not be masked.
func wholeLines(log []byte) string {
	text := string(log)
	if len(text) >= logBytes {
		text = text[:strings.LastIndex(text, "\n")+1] + "(the rest is too long to show)"
	}
	return strings.TrimRight(text, "\n")
}
