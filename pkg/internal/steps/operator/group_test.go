package operator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func group(name string, ours bool, targets ...string) *object.Object {
	obj := New(spec.Operator{Namespace: "here"}).operatorGroup(name, targets, "operator/here/widget")
	if !ours {
		obj.SetAnnotations(nil)
	}
	return obj
}

func TestNeededGroup(t *testing.T) {
	every := []string{ownNamespace, singleNamespace, multiNamespace, allNamespaces}
	bySelector := group("g", false)
	bySelector.Object["spec"] = map[string]any{"selector": map[string]any{}}
	bySelector.Object["status"] = map[string]any{"namespaces": []any{"a", "b"}}

	for name, test := range map[string]struct {
		present        *object.Object
		shared         bool
		targets, modes []string
		want           *object.Object
		err            string
	}{
		"its own namespace if it can": {modes: every, want: group(groupName, true, "here")},
		"or else all":                 {modes: []string{singleNamespace, allNamespaces}, want: group(groupName, true)},
		"or else the user must say":   {modes: []string{singleNamespace}, err: "choose targetNamespaces"},
		"several targets":             {targets: []string{"a", "b"}, modes: every, want: group(groupName, true, "a", "b")},
		"too many targets": {
			targets: []string{"a", "b"}, modes: []string{singleNamespace},
			err: "needs the install mode MultiNamespace",
		},
		"a group that fits": {present: group("g", false), modes: []string{allNamespaces}},
		"in any order":      {present: group("g", false, "b", "a"), targets: []string{"a", "b"}, modes: every},
		"a group that does not": {
			present: group("g", false), modes: []string{ownNamespace},
			err: "targets all namespaces",
		},
		"a group with a selector": {present: bySelector, modes: []string{allNamespaces}, err: "targets a, b"},
		"our group is changed": {
			present: group("g", true, "here"), targets: []string{"a"}, modes: every,
			want: group("g", true, "a"),
		},
		"unless it is shared": {
			present: group("g", true, "here"), shared: true, targets: []string{"a"},
			modes: every, err: "alone to change",
		},
		"and the user's never": {
			present: group("g", false, "here"), targets: []string{"a"}, modes: every,
			err: "alone to change",
		},
	} {
		t.Run(name, func(t *testing.T) {
			here := &site{}
			if test.present != nil {
				here.groups = []*object.Object{test.present}
			}
			if test.shared {
				here.neighbours = []*subscription{{}}
			}

			got, err := New(
				spec.Operator{Package: "widget", Namespace: "here", TargetNamespaces: test.targets},
			).neededGroup(t.Context(), here, test.modes, "operator/here/widget")

			if test.err != "" {
				require.ErrorContains(t, err, test.err)
			} else {
				require.NoError(t, err)
			}
			assert.Equal(t, test.want, got)
		})
	}
}
