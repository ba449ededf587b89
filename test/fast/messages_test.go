package fast

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestEachLevelOfVAddsLinesAndNoSecret(t *testing.T) {
	f := newFile(t)
	// The name puts the secret into URLs, and the data into bodies.
	f.writeWithPassword("hunter2-name",
		"{name: one, manifests: {objects: ["+configMap(`"${var.password}"`, "key: body-only")+"]}}")
	f.apply().OK()
	const decision, request, headers = `its state is "current"`, `"status"="200 OK"`, `"headers"=`

	for level, wanted := range map[string][]bool{
		"0": {false, false, false}, "2": {true, false, false}, "6": {true, true, false},
		"7": {true, true, true}, "10": {true, true, true},
	} {
		printed := f.apply("-v", level).OK().Stderr
		for i, text := range []string{decision, request, headers} {
			assert.Equal(t, wanted[i], strings.Contains(printed, text), "%s at level %s", text, level)
		}
		assert.NotContains(t, printed, "hunter2")
		assert.NotContains(t, printed, "body-only")
	}
}

func TestAHintNamesAFieldInAFileAndAFlagInACommand(t *testing.T) {
	f := newFile(t)
	f.write(configMap("one", "a: b"))
	f.writeSteps("{name: web, release: {chart: ./chart, namespace: missing}}")
	f.apply().Fails("use createNamespace: true")
	f.Bootstrap("release", "web", "./chart", "-n", "missing").Fails("use --create-namespace")
}

func TestACommandOfAnotherToolGetsASuggestion(t *testing.T) {
	f := newFile(t)
	for typed, meant := range map[string]string{
		"template": "render", "diff": "plan", "sync": "apply",
		"lint": "validate", "aply": "apply",
	} {
		f.Bootstrap(typed, "-f", "bootstrap.yaml").Fails("did you mean `kubectl bootstrap " + meant + "`?")
	}
	f.Bootstrap("--no-such-flag", "apply").Fails("unknown flag")
}

func TestAnObjectThatCannotBeWatchedIsNotCalledNotReady(t *testing.T) {
	f := newFile(t)
	stays, goes := configMap("stays", "a: b"), configMap("goes", "a: b")
	f.applySteps("{name: app, manifests: {objects: [" + stays + ", " + goes + "]}}")
	proxy := f.Proxy(func(x *lab.Exchange) {
		if x.Query.Get("fieldSelector") == "metadata.name=goes" {
			x.Fail(http.StatusForbidden, "cannot list configmaps")
		}
	})
	f.writeSteps("{name: app, manifests: {objects: [" + stays + "]}}")

	result := f.prune().Kubeconfig(proxy.Kubeconfig).Fails("watching configmap/goes: cannot list configmaps")
	assert.NotContains(t, result.Stderr, "NotReady")
	assert.False(t, f.exists("configmap/goes"))
}
