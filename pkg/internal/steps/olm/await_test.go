package olm

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func parse(t *testing.T, format string, args ...any) *object.Object {
	t.Helper()
	objects, err := object.Parse("test", fmt.Appendf(nil, format, args...))
	require.NoError(t, err)
	return objects[0]
}

func TestAnUpgradeEndsWithTheRollout(t *testing.T) {
	const template = "template: {spec: {containers: [{image: %s}]}}"
	csv := parse(
		t,
		"{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: s}, status: {phase: "+
			"Succeeded},"+
			"spec: {install: {spec: {deployments: [{spec: {"+template+"}}]}}}}",
		"new",
	)
	deployment := func(image string, updated int) *object.Object {
		return parse(t, "{apiVersion: apps/v1, kind: Deployment, metadata: {name: s}, spec: {replicas: 2, "+template+"},"+
			"status: {replicas: 2, readyReplicas: 2, availableReplicas: 2, updatedReplicas: %d, conditions: [{type: "+
			"Available, status: 'True'}]}}", image, updated)
	}

	assert.False(t, rolledOut(csv)(nil).Ready)
	assert.False(t, rolledOut(csv)(deployment("old", 2)).Ready)
	assert.False(t, rolledOut(csv)(deployment("new", 1)).Ready)
	assert.True(t, rolledOut(csv)(deployment("new", 2)).Ready)
	assert.True(t, rolledOut(csv)(deployment("new, imagePullPolicy: Always, resources: {}, env: [{name: A}]", 2)).Ready)
	assert.False(t, rolledOut(csv)(deployment("new, command: [edited]", 2)).Ready, "a repair ends with it too")
}

func TestOnlyAnUnreachableAPIServiceIsAFault(t *testing.T) {
	api := func(reason string) *object.Object {
		return parse(
			t,
			"{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: s}, spec: {service: {name: "+
				"packageserver-service, port: 5443}},"+
				"status: {conditions: [{type: Available, status: 'False', reason: %s, message: no answer}]}}",
			reason,
		)
	}

	starting := serving(api("MissingEndpoints"))
	assert.False(t, starting.Ready)
	assert.Empty(t, starting.Reason)

	unreachable := serving(api("FailedDiscoveryCheck"))
	assert.Equal(t, "FailedDiscoveryCheck", unreachable.Reason)
	assert.Regexp(t, "^no answer; .* port 5443 of service packageserver-service$", unreachable.Message)
}
