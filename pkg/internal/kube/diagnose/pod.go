package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func explainPod(obj *object.Object, related Related) []Finding {
	pod := object.As[corev1.Pod](obj)
	var findings []Finding
	if scheduled := object.Condition(obj, string(corev1.PodScheduled)); scheduled.Status == "False" {
		findings = append(findings, Finding{
			Problem: report.Problem{Reason: scheduled.Reason, Message: scheduled.Message, Events: claimWarnings(pod, related)},
		})
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if finding, found := explainContainer(container, related.eventsAbout(obj)); found {
			finding.Container = container.Name
			finding.Events = related.warningsAbout(obj, finding.Message)
			findings = append(findings, finding)
		}
	}
	for i := range findings {
		findings[i].Pod, findings[i].Namespace, findings[i].PodFails = pod.Name, pod.Namespace, true
	}
	return findings
}

func explainContainer(container corev1.ContainerStatus, events []*corev1.Event) (Finding, bool) {
	waiting, ended, endedBefore := container.State.Waiting, container.State.Terminated,
		container.LastTerminationState.Terminated
	starting := waiting != nil && (waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing")
	switch {
	case container.Ready, ended != nil && ended.ExitCode == 0 && container.RestartCount == 0:
		return Finding{}, false
	case waiting != nil && !starting && waiting.Reason != "CrashLoopBackOff":
		return Finding{
			Problem: report.Problem{Reason: waiting.Reason, Message: waiting.Message},
			Failed:  waiting.Reason == "InvalidImageName",
		}, true
	case ended != nil && container.RestartCount == 0:
		return Finding{Problem: report.Problem{Reason: ended.Reason, Message: describeExit(ended)}, hasLog: true}, true
	case ended != nil:
		return Finding{
			Problem: report.Problem{Reason: "CrashLoopBackOff", Message: describeRestarts(container, ended)},
			hasLog:  true,
		}, true
	case endedBefore != nil:
		problem := report.Problem{Reason: "CrashLoopBackOff", Message: describeRestarts(container, endedBefore)}
		return Finding{Problem: problem, hasLog: true, previousLog: true}, true
	}
	for _, event := range events {
		stuck := starting &&
			slices.Contains([]string{"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"}, event.Reason)
		unhealthy := !starting && event.Reason == "Unhealthy" &&
			strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+container.Name+"}")
		if stuck || unhealthy {
			return Finding{
				Problem: report.Problem{Reason: event.Reason, Message: strings.TrimSpace(event.Message)},
				hasLog:  unhealthy,
			}, true
		}
	}
	return Finding{}, false
}

func describeExit(ended *corev1.ContainerStateTerminated) string {
	text := fmt.Sprintf("exited with code %d", ended.ExitCode)
	if ended.Reason != "Error" && ended.Reason != "Completed" {
		text += " (" + strings.TrimSpace(ended.Reason+" "+ended.Message) + ")"
	}
	return text
}

func describeRestarts(container corev1.ContainerStatus, ended *corev1.ContainerStateTerminated) string {
	return fmt.Sprintf("%s; restarts: %d", describeExit(ended), container.RestartCount)
}

// claimWarnings says why the pod's claims are unbound, which the scheduler does not.
func claimWarnings(pod *corev1.Pod, related Related) []string {
	var lines []string
	for _, claim := range related[object.PersistentVolumeClaim] {
		mounted := slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
			return volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == claim.GetName()
		})
		if !mounted || object.String(claim, "status", "phase") == string(corev1.ClaimBound) {
			continue
		}
		if finding, found := explainByEvents(claim, related); found {
			lines = append(lines, fmt.Sprintf("%s: %s: %s", object.RefOf(claim), finding.Reason, finding.Message))
		}
	}
	return lines
}
