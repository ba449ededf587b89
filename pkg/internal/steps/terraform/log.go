package terraform

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// reopenAfter is how long a log that has ended waits for its pod to end too, before it is taken as broken off.
const reopenAfter = 3 * time.Second

// relayLog follows a pod through restarts of the API server, and returns how
// it ended: nil if it vanished without saying.
func (f *follower) relayLog(ctx context.Context, pod *corev1.Pod) (*corev1.ContainerStateTerminated, error) {
	if f.quiet {
		progress.Waiting(ctx, "pod/%s to end", pod.Name)
	} else {
		progress.Waiting(ctx, "terraform %s in pod/%s", f.command, pod.Name)
	}
	// The watch runs beside the log, since a deleted pod is gone soon after it ends.
	var exit *corev1.ContainerStateTerminated
	ended := make(chan error, 1)
	go func() {
		ended <- f.env.Cluster.WatchOne(ctx, pod.GroupVersionKind(), pod.Namespace, pod.Name, func(obj *object.Object) bool {
			if obj == nil || obj.GetUID() != pod.UID {
				return true
			}
			exit = runnerState(object.As[corev1.Pod](obj)).Terminated
			return exit != nil || finished(obj)
		})
	}()

	var shown time.Time
	for {
		_ = f.readLog(ctx, pod, &shown) // it is read again below
		select {
		case <-time.After(reopenAfter):
		case err := <-ended:
			if err != nil {
				return nil, err
			}
			if err := f.readLog(ctx, pod, &shown); err != nil && shown.IsZero() {
				progress.Warn(ctx, "the log of pod/%s cannot be read: %v", pod.Name, err)
			}
			return exit, nil
		}
	}
}

// readLog reads the log from its start, and prints what is newer than shown.
func (f *follower) readLog(ctx context.Context, pod *corev1.Pod, shown *time.Time) error {
	options := &corev1.PodLogOptions{Container: containerName, Follow: true, Timestamps: true}
	stream, err := f.env.Cluster.Typed.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).Stream(ctx)
	if err != nil {
		return err
	}
	defer stream.Close()
	for lines, old := bufio.NewReader(stream), *shown; ; {
		line, err := lines.ReadString('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		stamp, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil || f.dump.Take(text) || f.takePlan(text) || !at.After(old) {
			continue
		}
		if at.After(*shown) {
			*shown = at
		}
		switch warning, isWarning := strings.CutPrefix(text, runner.WarningPrefix); {
		case f.quiet, strings.HasPrefix(text, runner.ErrorPrefix): // the pod's status has the error too
		case isWarning:
			progress.Warn(ctx, "%s", warning)
		default:
			progress.Output(ctx, text)
		}
	}
}

// takePlan consumes a line of the log if it holds the changes of a plan.
func (f *follower) takePlan(line string) bool {
	text, found := strings.CutPrefix(line, runner.PlanPrefix)
	var changes []report.Change
	if found && json.Unmarshal([]byte(text), &changes) == nil {
		f.planned = changes
	}
	return found
}
