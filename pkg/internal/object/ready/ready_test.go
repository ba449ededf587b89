package ready

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func parse(t *testing.T, fields string) *object.Object {
	t.Helper()
	objects, err := object.Parse("test", []byte("{metadata: {name: a, generation: 2}, "+fields+"}"))
	require.NoError(t, err)
	return objects[0]
}

func TestJudge(t *testing.T) {
	const (
		job        = "apiVersion: batch/v1, kind: Job, "
		onDelete   = "spec: {replicas: 1, updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, "
		custom     = "apiVersion: example.com/v1, kind: Widget, "
		deployment = "apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1, strategy: {rollingUpdate: " +
			"{maxUnavailable: 1}}}, "
	)
	for fields, want := range map[string]Verdict{
		job + "status: {active: 1, startTime: '2020-01-01T00:00:00Z'}": {},
		job + "status: {conditions: [{type: Failed, status: 'True', reason: R}]}": {
			Reason: "R",
			Failed: true,
		},
		job + "spec: {suspend: true}": {Reason: "Suspended"},
		"apiVersion: apps/v1, kind: StatefulSet, " + onDelete + "readyReplicas: 1}":                            {Ready: true},
		"apiVersion: apps/v1, kind: StatefulSet, " + onDelete + "readyReplicas: 0}":                            {},
		"apiVersion: apps/v1, kind: DaemonSet, " + onDelete + "desiredNumberScheduled: 1, numberAvailable: 1}": {Ready: true},
		custom + "status: {}": {Ready: true},
		custom + "status: {conditions: [{type: Ready, status: 'False', reason: R}]}":                       {Reason: "R"},
		custom + "status: {conditions: [{type: Stalled, status: 'True', reason: R}]}":                      {Reason: "R"},
		deployment + "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}":                    {},
		"apiVersion: apps/v1, kind: DaemonSet, status: {observedGeneration: 2, desiredNumberScheduled: 1}": {},
		"apiVersion: apiregistration.k8s.io/v1, kind: APIService":                                          {},

		"apiVersion: v1, kind: Pod, status: {phase: Failed}": {Reason: "Failed", Failed: true},
	} {
		verdict := Judge(parse(t, fields))
		verdict.Message = ""
		assert.Equal(t, want, verdict, fields)
	}
}

func TestConditions(t *testing.T) {
	obj := parse(t,
		`apiVersion: v1, kind: Pod, status: {phase: a=b, conditions: [{type: Ready, status: 'True'}, {type: Old, status: `+
			`'True', observedGeneration: 1}]}`)
	for text, met := range map[string]bool{
		"create": true, "delete": false, "condition=ready": true, "condition=Ready=False": false, "condition=Old": false,
		`jsonpath=.status.conditions[?(@.type=="Ready")].status=True`: true, "jsonpath={.status.conditions}": true,
		"jsonpath=status.phase": true, "jsonpath={status.phase}": true,
		"jsonpath={.status.phase}": true, "jsonpath={.status.none}": false, "jsonpath={.status.phase}=a=b": true,
		"jsonpath=.status.phase=c":                                        false,
		`jsonpath={.status.conditions[?(@.type=="Ready")].status}`:        true,
		`jsonpath='{.status.conditions[?(@.type=="Ready")].status}'=True`: true,
	} {
		condition, err := ParseCondition(text)
		require.NoError(t, err, text)
		assert.Equal(t, met, condition.Rule(obj).Ready, text)
	}
	for _, text := range []string{
		"jsonpath={.status.conditions[*].status}=True",
		"jsonpath={.status.conditions[*].status}", "jsonpath={.status.conditions}=x",
	} {
		condition, err := ParseCondition(text)
		require.NoError(t, err, text)
		assert.True(t, condition.Rule(obj).Failed, text)
	}
	for _, text := range []string{
		"jsonpath={.a}=", "soon", "condition=", "jsonpath=", "jsonpath={.a[}", "jsonpath={}",
		"jsonpath={.a}{.b}", "jsonpath={.a",
	} {
		_, err := ParseCondition(text)
		assert.Error(t, err, text)
	}
}

func TestAPodThatIsStoppedHasNotFinished(t *testing.T) {
	pod := parse(t, "apiVersion: v1, kind: Pod, status: {phase: Succeeded}")
	pod.SetUID("first")
	finishes := Finishes(pod)
	assert.True(t, finishes(pod).Ready)

	stopped, other := pod.DeepCopy(), pod.DeepCopy()
	stopped.SetDeletionTimestamp(new(metav1.Now()))
	other.SetUID("second")
	for _, later := range []*object.Object{stopped, other, nil} {
		assert.True(t, finishes(later).Failed)
	}
}
