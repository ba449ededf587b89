// Package diagnose explains why an object is not ready, down to the container.
package diagnose

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Limits that keep a diagnosis to about a screen.
const (
	maxFindings = 5
	maxEvents   = 3
)

// Finding is a problem, and how bad it is.
type Finding struct {
	report.Problem

	// Failed means that waiting cannot help.
	Failed bool
	// PodFails means that a pod is in a failing state, or cannot be made.
	PodFails bool
	// hasLog and previousLog say whether the container has run, and whether it has been restarted since.
	hasLog, previousLog bool
}

// Error is a failure with its diagnosis.
type Error struct {
	Cause    error
	Problems []report.Problem
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// ProblemsOf returns the diagnoses anywhere in err.
func ProblemsOf(err error) []report.Problem {
	var problems []report.Problem
	var joined interface{ Unwrap() []error }
	var diagnosed *Error
	if errors.As(err, &joined) {
		for _, part := range joined.Unwrap() {
			problems = append(problems, ProblemsOf(part)...)
		}
	}
	if len(problems) == 0 && errors.As(err, &diagnosed) {
		return diagnosed.Problems
	}
	return problems
}

// Explain returns the faults that keep obj from being ready: none if it is merely on its way.
func Explain(obj *object.Object, verdict ready.Verdict, related Related) []Finding {
	ref := object.RefOf(obj)
	var findings []Finding
	if verdict.Reason != "" {
		findings = append(findings, Finding{
			Problem: report.Problem{Reason: verdict.Reason, Message: verdict.Message, Events: related.warningsAbout(obj, "")},
			Failed:  verdict.Failed,
		})
	} else if finding, found := explainConnection(obj, related); found {
		findings = append(findings, finding)
	} else if finding, found := explainByEvents(obj, related); found {
		findings = append(findings, finding)
	}
	for _, workload := range related.workloadsOf(obj) {
		if refused := object.Condition(workload, "ReplicaFailure"); refused.Status == "True" {
			findings = append(findings,
				Finding{Problem: report.Problem{Reason: refused.Reason, Message: refused.Message}, PodFails: true})
		}
		for _, pod := range related.podsOf(workload) {
			findings = append(findings, explainPod(pod, related)...)
		}
	}

	// Replicas fail alike, so one speaks for all.
	var distinct []Finding
	for _, finding := range findings {
		finding.Object, finding.Namespace = ref.String(), cmp.Or(finding.Namespace, ref.Namespace)
		if !slices.ContainsFunc(distinct, func(other Finding) bool {
			return other.Reason == finding.Reason && other.Container == finding.Container
		}) {
			distinct = append(distinct, finding)
		}
	}
	return distinct
}

// Describe returns where an object has got to, for when Explain finds no fault: a slow pull, or a Job that runs on.
func Describe(obj *object.Object, verdict ready.Verdict, related Related) Finding {
	ref := object.RefOf(obj)
	finding := Finding{
		Problem: report.Problem{Object: ref.String(), Namespace: ref.Namespace, Reason: notReady, Message: verdict.Message},
	}
	for _, workload := range related.workloadsOf(obj) {
		for _, found := range related.podsOf(workload) {
			pod := object.As[corev1.Pod](found)
			if !object.RunsOnce(obj) && ready.Judge(found).Ready {
				continue
			}
			finding.Pod, finding.Message = pod.Name, strings.TrimPrefix(
				verdict.Message+"; the pod is "+string(pod.Status.Phase),
				"; ",
			)
			if events := related.eventsAbout(found); len(events) > 0 {
				finding.Events = []string{events[0].Reason + ": " + events[0].Message}
			}
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				if container.State.Running != nil && (!finding.hasLog || !container.Ready) {
					finding.Container, finding.hasLog = container.Name, true
				}
			}
			return finding
		}
	}
	return finding
}

// explainByEvents covers what controllers report in events alone: a pod that
// admission refused, and a claim that nothing binds.
func explainByEvents(obj *object.Object, related Related) (Finding, bool) {
	for _, event := range related.eventsAbout(obj) {
		switch event.Reason {
		case "SuccessfulCreate":
			return Finding{}, false
		case "FailedCreate":
			return Finding{Problem: report.Problem{Reason: event.Reason, Message: event.Message}, PodFails: true}, true
		case "ProvisioningFailed", "FailedBinding":
			return Finding{Problem: report.Problem{Reason: event.Reason, Message: event.Message}}, true
		}
	}
	return Finding{}, false
}

// Conclude turns findings into the problems of a report: the worst few, with their logs.
func Conclude(ctx context.Context, cluster *kube.Cluster, findings []Finding) []report.Problem {
	severity := func(finding Finding) int {
		return slices.Index([]bool{finding.Failed, finding.PodFails, finding.Reason != notReady, true}, true)
	}
	findings = slices.SortedStableFunc(slices.Values(findings), func(a, b Finding) int {
		return severity(a) - severity(b)
	})
	problems, _ := parallel.Map(findings[:min(len(findings), maxFindings)], func(finding Finding) (report.Problem, error) {
		if finding.hasLog {
			finding.Logs = readLog(ctx, cluster, finding)
		}
		return finding.Problem, nil
	})
	return problems
}

// notReady is the reason of an object that is unready and says nothing more.
const notReady = "NotReady"
