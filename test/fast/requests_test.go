package fast

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const manyObjects = 100

// manyMaps returns ConfigMaps of which only the first has the given data.
func manyMaps(first string) []string {
	maps := []string{configMap("map-0", first)}
	for i := 1; i < manyObjects; i++ {
		maps = append(maps, configMap(fmt.Sprintf("map-%d", i), "a: b"))
	}
	return maps
}

// requestsForMaps runs a command, and counts the requests that name one of manyMaps.
func (f file) requestsForMaps(command *lab.Command, hook func(*lab.Exchange)) (count int) {
	proxy := f.Proxy(hook)
	command.Kubeconfig(proxy.Kubeconfig).OK()
	for _, request := range proxy.Requests() {
		if strings.Contains(request.Path+request.Query.Encode(), "map-") {
			count++
		}
	}
	return count
}

func TestManyObjectsAreReadInLists(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.writeSteps(f.stepOf(kind, "one", "", manyMaps("v: first")...))
		assert.Zero(t, f.requestsForMaps(f.apply(), nil), "a create names no object in its path")
		assert.Zero(t, f.requestsForMaps(f.apply(), nil))

		f.Kubectl("delete", "configmap/map-99").OK()
		f.Kubectl("patch", "configmap/map-98", `--patch={"data": {"a": "edited"}}`).OK()
		f.writeSteps(f.stepOf(kind, "one", "", manyMaps("v: second")...))
		assert.Less(t, f.requestsForMaps(f.apply(), nil), 10)
		assert.Equal(t, `{"v":"second"} {"a":"b"} {"a":"b"}`,
			f.Get("{.items[*].data}", "configmap/map-0", "configmap/map-98", "configmap/map-99"))

		assert.Equal(t, manyObjects, f.requestsForMaps(f.Bootstrap("destroy", "--yes"), nil))
		assert.NotContains(t, f.Get("{.items[*].metadata.name}", "configmaps"), "map-")
	})
}

func TestObjectsThatAListDoesNotReachAreReadByName(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("manifests", "one", "", manyMaps("a: b")...))
	settled := func() *lab.Command { return f.plan("--detailed-exitcode") }

	assert.Equal(t, manyObjects, f.requestsForMaps(settled(), func(x *lab.Exchange) {
		if x.Query.Has("limit") && strings.HasSuffix(x.Path, f.Namespace+"/configmaps") {
			x.Fail(http.StatusForbidden, "no lists")
		}
	}))
	assert.Equal(t, manyObjects-30, f.requestsForMaps(settled(), func(x *lab.Exchange) {
		if x.Query.Has("continue") {
			x.Fail(http.StatusGone, "the continue token has expired")
		}
	}), "the first page has two of the plugin's own")

	var large []string
	for i := range 32 {
		large = append(large, configMap(fmt.Sprintf("large-%d", i), "a: "+strings.Repeat("x", 40<<10)))
	}
	f.Apply(strings.Join(large, "\n---\n"))
	assert.Equal(t, manyObjects, f.requestsForMaps(settled(), nil))
}

func TestAnAPIThatChangesNothingCostsOneRendering(t *testing.T) {
	f := newFile(t)
	group := f.Namespace + ".example.com"
	app := f.stepOf("release", "app", "", `{{ $unused := .Capabilities.APIVersions.Has "`+group+`/v1" }}`+
		configMap("one", `a: "{{ lookup "v1" "ConfigMap" .Release.Namespace "map-probe" }}"`))
	f.applySteps(app)
	f.applySteps(app, f.stepOf("manifests", "api", "", thingCRD(group, anySchema, "")))

	assert.Equal(t, 1, f.requestsForMaps(f.plan("--detailed-exitcode"), nil), "a whole rendering would make two")
}
