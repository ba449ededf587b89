package object

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestWhatAChangeMeans(t *testing.T) {
	const template = "template: {metadata: {labels: {helm.sh/chart: a-V}}}"
	for _, c := range []struct {
		kind, fields         string
		onlyLabels, restarts bool
	}{
		{"Deployment", "metadata: {labels: {helm.sh/chart: a-V, app.kubernetes.io/version: vV, chart: a-V}}", true, false},
		{"Deployment", "metadata: {labels: {helm.sh/chart: same}}", false, false},
		{"Deployment", "metadata: {labels: {helm.sh/chart: a-V, version: vV}}", false, false},
		{"Deployment", "metadata: {labels: {helm.sh/chart: a-V, keyV: a}}", false, false},
		{"Deployment", "metadata: {annotations: {helm.sh/chart: a-V}}", false, false},
		{"Deployment", "spec: {selector: {matchLabels: {helm.sh/chart: a-V}}}", false, false},
		{"Deployment", "spec: {" + template + "}", true, true},
		{"Deployment", "spec: {replicas: 0, " + template + "}", true, false},
		{"Deployment", "spec: {paused: true, " + template + "}", true, false},
		{"Deployment", "spec: {replicas: V}", false, false},
		{"DaemonSet", "spec: {template: {spec: {containers: [{image: 'a:V'}]}}}", false, true},
		{"StatefulSet", "spec: {updateStrategy: {type: OnDelete}, " + template + "}", true, false},
		{"ReplicaSet", "spec: {" + template + "}", true, false},
	} {
		state := func(version string) *Object {
			text, err := yaml.YAMLToJSON([]byte(
				"{apiVersion: apps/v1, kind: " + c.kind + ", " + strings.ReplaceAll(c.fields, "V", version) + "}"))
			require.NoError(t, err)
			obj := &Object{}
			require.NoError(t, obj.UnmarshalJSON(text))
			return obj
		}
		assert.Equal(t, c.onlyLabels, DiffersOnlyInVersionLabels(state("1"), state("2")), c.fields)
		assert.Equal(t, c.restarts, RestartsPods(state("1"), state("2")), c.fields)
	}
}
