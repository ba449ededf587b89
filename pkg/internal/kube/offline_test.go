package kube

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func TestOfflineKnowsTheScopeOfEveryKindOfClientGo(t *testing.T) {
	apis, seen := Offline{}.APIs(), 0
	for group := range reflect.TypeFor[kubernetes.Interface]().Methods() {
		for resource := range group.Type.Out(0).Methods() {
			create, isResource := resource.Type.Out(0).MethodByName("Create")
			if !isResource {
				continue
			}
			kinds, _, err := scheme.Scheme.ObjectKinds(reflect.New(create.Type.Out(0).Elem()).Interface().(runtime.Object))
			require.NoError(t, err)
			obj := &object.Object{}
			obj.SetGroupVersionKind(kinds[0])
			apis.Place(obj, "given")
			assert.Equal(t, resource.Type.NumIn() == 1, obj.GetNamespace() == "given", "%s has a namespace", kinds[0])
			seen++
		}
	}
	assert.Greater(t, seen, 100)
}
