package workflow

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// firstRecord returns a record with every kind of step, as the first release left it in a cluster.
func firstRecord(t *testing.T) *corev1.ConfigMap {
	t.Helper()
	text, err := os.ReadFile("testdata/record-1.yaml")
	require.NoError(t, err)
	stored := &corev1.ConfigMap{}
	require.NoError(t, yaml.UnmarshalStrict(text, stored))
	return stored
}

func TestARecordOfFormat1OpensWhole(t *testing.T) {
	stored := firstRecord(t)
	found, err := decodeRecord(stored)
	require.NoError(t, err)
	again, err := json.Marshal(found)
	require.NoError(t, err)
	assert.JSONEq(t, stored.Data[recordKey], string(again))

	w, err := open(t, "", Options{})
	require.NoError(t, err)
	assert.Equal(t, stored.Name, w.recordName())
	require.Len(t, found.Steps, 6)
	for _, e := range found.Steps {
		assert.Equal(t, e.Step, steps.Identity(e.Step), "all of it counts for a removal")
		assert.Equal(t, e.Owner, w.build(e, false).Owner,
			"under another name, a prune would take it for a step that has left")
	}
	assert.Equal(t, map[string]string{"terraform/default/net": "it is protected"}, reasonsToKeep(found.Steps))
}

func TestARecordThatCannotBeUnderstoodIsRefused(t *testing.T) {
	for want, damage := range map[string]func(*corev1.ConfigMap){
		`its format is "2", and this version reads "1"; upgrade the plugin`: func(c *corev1.ConfigMap) {
			c.Labels[object.FormatKey] = "2"
		},
		"unexpected end of JSON input": func(c *corev1.ConfigMap) { c.Data = nil },
		"it has a kind of step that this version does not know; upgrade the plugin": func(c *corev1.ConfigMap) {
			c.Data[recordKey] = strings.Replace(c.Data[recordKey], `"olm":{}`, `"flux":{}`, 1)
		},
	} {
		stored := firstRecord(t)
		damage(stored)
		_, err := decodeRecord(stored)
		assert.EqualError(t, err,
			"reading the record configmap/kubectl-bootstrap.file.platform in namespace kube-system: "+want)
	}
}

func TestLinkLooksThroughStepsWithoutAnEntry(t *testing.T) {
	c := &content{}
	for _, name := range []string{"z", "a", "b", "left"} {
		c.Steps = append(c.Steps, entry{Owner: "owner/" + name, Step: spec.Step{Name: name}, Needs: []string{"before"}})
	}
	c.link(graph.Needs{"z": nil, "a": {"z"}, "disabled": {"a"}, "b": {"disabled", "z"}})
	assert.Equal(t,
		graph.Needs{"owner/z": nil, "owner/a": {"owner/z"}, "owner/b": {"owner/z", "owner/a"}, "owner/left": {"before"}},
		needsOf(c.Steps))

	c.Steps[1].Step.Protect = true
	assert.Equal(t, map[string]string{"owner/a": "it is protected", "owner/z": "the protected step a needs it"},
		reasonsToKeep(c.Steps))
}
