package ready

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOLMv1IsJudgedByItsConditions(t *testing.T) {
	// The objects are at their second generation.
	condition := func(kind, status, reason string, generation int) string {
		return fmt.Sprintf("{type: %s, status: '%s', reason: %s, message: why, observedGeneration: %d},",
			kind, status, reason, generation)
	}
	succeeded := condition("Progressing", "True", "Succeeded", 2)
	retrying := condition("Progressing", "True", "Retrying", 2)
	blocked := condition("Progressing", "False", "Blocked", 2)
	installed, serving := condition("Installed", "True", "Succeeded", 2), condition("Serving", "True", "Available", 2)
	unseen := Verdict{Message: "OLM has not seen it yet"}
	for _, test := range []struct {
		kind, conditions string
		want             Verdict
	}{
		{"ClusterCatalog", "", unseen},
		{"ClusterCatalog", succeeded + serving, Verdict{Ready: true}},
		{"ClusterCatalog", retrying, Verdict{Reason: "Retrying", Message: "why"}},
		{"ClusterCatalog", blocked, Verdict{Failed: true, Reason: "Blocked", Message: "why"}},
		{
			"ClusterCatalog", retrying + condition("Serving", "True", "Available", 1),
			Verdict{Reason: "Retrying", Message: "why"},
		},
		{
			"ClusterCatalog", retrying + serving,
			Verdict{Ready: true, Message: "it serves what it has, but cannot poll its image: why"},
		},
		{
			"ClusterCatalog", succeeded + condition("Serving", "False", "UserSpecifiedUnavailable", 2),
			Verdict{Ready: true, Message: "it serves nothing, since its availabilityMode is Unavailable"},
		},
		{"ClusterExtension", succeeded + installed, Verdict{Ready: true}},
		{"ClusterExtension", condition("Progressing", "True", "Succeeded", 1) + installed, unseen},
		{"ClusterExtension", condition("Progressing", "False", "Blocked", 1), unseen},
		{"ClusterExtension", condition("Progressing", "True", "RollingOut", 2) + installed, Verdict{Message: "why"}},
		{"ClusterExtension", succeeded + condition("Installed", "False", "Absent", 2), Verdict{Message: "why"}},
		{"ClusterExtension", retrying + installed, Verdict{Reason: "Retrying", Message: "why"}},
		{"ClusterExtension", blocked + installed, Verdict{Failed: true, Reason: "Blocked", Message: "why"}},
		{
			"ClusterExtension", succeeded + installed + condition("Deprecated", "True", "Deprecated", 2),
			Verdict{Ready: true, Message: "it is deprecated: why"},
		},
	} {
		text := "apiVersion: olm.operatorframework.io/v1, kind: " + test.kind + ", status: {conditions: [" +
			test.conditions + "]}"
		assert.Equal(t, test.want, Judge(parse(t, text)), text)
	}
}
