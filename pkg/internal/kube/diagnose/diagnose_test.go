package diagnose

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// rollout is a Deployment at its second revision, with the ReplicaSets of both.
const rollout = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, uid: web, generation: 2,
  annotations: {deployment.kubernetes.io/revision: "2"}}, status: {observedGeneration: 2}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: old, uid: old, ownerReferences: [{uid: web}],
  annotations: {deployment.kubernetes.io/revision: "1"}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: new, uid: new, ownerReferences: [{uid: web}],
  annotations: {deployment.kubernetes.io/revision: "2"}}}
`

func pod(name, owner, container string) string {
	return fmt.Sprintf(
		"---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, uid: %[1]s, ownerReferences: [{uid: %s}]}, status: "+
			"{containerStatuses: [{name: main, %s}]}}\n",
		name,
		owner,
		container,
	)
}

func event(about, reason, message string) string {
	return fmt.Sprintf(
		"---\n{apiVersion: v1, kind: Event, metadata: {name: e}, type: Warning, reason: %s, message: %s, involvedObject: "+
			"{uid: %s, fieldPath: 'spec.containers{main}'}}\n",
		reason,
		message,
		about,
	)
}

func TestExplain(t *testing.T) {
	const noImage = "state: {waiting: {reason: ErrImagePull, message: not found}}"
	const creating = "state: {waiting: {reason: ContainerCreating}}"
	for name, test := range map[string]struct {
		related  string
		want     []string
		hopeless bool
	}{
		"a pod on its way is no fault":       {related: pod("a", "new", creating)},
		"nor is the pod that is replaced":    {related: pod("a", "old", noImage)},
		"nor an init container that is done": {related: pod("a", "new", "state: {terminated: {exitCode: 0}}")},
		"replicas that fail alike": {
			related: pod("a", "new", noImage) + pod("b", "new", noImage),
			want:    []string{"a ErrImagePull: not found"},
		},
		"an image name that cannot be": {
			related: pod("a", "new", "state: {waiting: {reason: InvalidImageName, message: bad}}"),
			want:    []string{"a InvalidImageName: bad"}, hopeless: true,
		},
		"a crash loop says how the last run ended": {
			related: pod("a", "new",
				"restartCount: 3, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 137, reason: "+
					"OOMKilled}}"),
			want: []string{"a CrashLoopBackOff: exited with code 137 (OOMKilled); restarts: 3"},
		},
		"a volume that only an event tells of": {
			related: pod("a", "new", creating) + event("a", "FailedMount", "no secret"),
			want:    []string{"a FailedMount: no secret"},
		},
		"a mount that has worked since": {related: pod("a", "new", "state: {running: {}}") + event("a", "FailedMount",
			"no secret")},
		"a failing probe": {related: pod("a", "new", "state: {running: {}}") + event("a", "Unhealthy",
			"refused"), want: []string{"a Unhealthy: refused"}},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := object.Parse(name, []byte(rollout+test.related))
			require.NoError(t, err)
			related := Related{}
			for _, obj := range objects {
				related[object.KindOf(obj)] = append(related[object.KindOf(obj)], obj)
			}

			var got []string
			for _, finding := range Explain(objects[0], ready.Verdict{}, related) {
				got = append(got, fmt.Sprintf("%s %s: %s", finding.Pod, finding.Reason, finding.Message))
				assert.Equal(t, "deployment.apps/web", finding.Object)
				assert.Equal(t, test.hopeless, finding.Failed)
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestConcludeKeepsTheWorstFew(t *testing.T) {
	var findings []Finding
	for range maxFindings {
		findings = append(findings, Finding{Problem: report.Problem{Reason: notReady}})
	}
	findings = append(
		findings,
		Finding{Problem: report.Problem{Reason: "explained"}},
		Finding{
			Problem:  report.Problem{Reason: "failing"},
			PodFails: true,
		},
		Finding{Problem: report.Problem{Reason: "hopeless"}, Failed: true},
	)

	var reasons []string
	for _, problem := range Conclude(t.Context(), nil, findings) {
		reasons = append(reasons, problem.Reason)
	}
	assert.Equal(t, []string{"hopeless", "failing", "explained", notReady, notReady}, reasons)
}

func TestProblemsOfFindsEveryDiagnosis(t *testing.T) {
	diagnosed := func(reason string) error {
		return &Error{Cause: errors.New("timed out"), Problems: []report.Problem{{Reason: reason}}}
	}
	err := fmt.Errorf("upgrade: %w",
		errors.Join(diagnosed("first"), errors.New("plain"), fmt.Errorf("rollback: %w", diagnosed("second"))))
	assert.Equal(t, []report.Problem{{Reason: "first"}, {Reason: "second"}}, ProblemsOf(err))
	assert.Empty(t, ProblemsOf(errors.New("plain")))
}
