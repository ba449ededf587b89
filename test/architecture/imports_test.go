package architecture

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layers lists every package, from the top. One may import those in lower layers and
// those that its own pattern matches, so the members of a layer know nothing of each other.
func layers() [][]string {
	return [][]string{
		{"test/...", "hack/..."},
		{"cmd/..."},
		{"pkg/cmd", "pkg/bootstrap"},
		internal("workflow", "convert/..."),
		internal("ui", "load", "savedplan"),
		internal("steps", "load/expression"),
		internal("steps/tiller", "steps/release", "steps/olm", "steps/operator", "steps/manifests", "steps/terraform",
			"steps/migrate", "steps/run", "steps/wait"),
		internal("steps/staged", "helm/...", "terraform/..."),
		internal("engine"),
		{"pkg/spec"},
		internal("load/reference", "load/sops", "fetch/..."),
		internal("load/yamlfile", "engine/redact"),
		internal("kube/..."),
		internal("object/..."),
		internal("engine/progress", "load/settings", "util/..."),
		{"pkg/report"},
	}
}

// confined lists, for the libraries that may have to be replaced, the only packages that may import them.
func confined() map[string][]string {
	return map[string][]string{
		"helm.sh/...":     internal("helm/..."),
		"k8s.io/helm/...": internal("helm/helm2"),
	}
}

func internal(patterns ...string) []string {
	for i, pattern := range patterns {
		patterns[i] = "pkg/internal/" + pattern
	}
	return patterns
}

// placeOf returns the number of a package's layer and the pattern that puts it there, or 0.
func placeOf(pkg string) (layer int, pattern string) {
	for i, patterns := range layers() {
		if at := slices.IndexFunc(patterns, func(pattern string) bool { return matches(pattern, pkg) }); at >= 0 {
			return i + 1, patterns[at]
		}
	}
	return 0, ""
}

func checkImport(pkg, imported string) error {
	layer, pattern := placeOf(pkg)
	if other, isOwn := strings.CutPrefix(imported, module); isOwn {
		if otherLayer, otherPattern := placeOf(other); otherLayer <= layer && otherPattern != pattern {
			return fmt.Errorf("%s imports %s, which is not in a lower layer", pkg, other)
		}
	}
	if layer > 1 && (matches("k8s.io/kubectl/pkg/cmd/...", imported) || imported == "k8s.io/kubectl/pkg/util/completion") {
		return fmt.Errorf("%s imports %s, which would load kubectl's translations at every start", pkg, imported)
	}
	for library, users := range confined() {
		if matches(library, imported) && layer > 1 &&
			!slices.ContainsFunc(users, func(user string) bool { return matches(user, pkg) }) {
			return fmt.Errorf("%s imports %s, which is for %s only", pkg, imported, strings.Join(users, ", "))
		}
	}
	return nil
}

func TestImportsPointDown(t *testing.T) {
	for _, file := range sources(t) {
		layer, _ := placeOf(file.pkg)
		assert.NotZero(t, layer, "%s is in no layer: add it here and to docs/architecture.md", file.pkg)
		for _, spec := range file.Imports {
			// A unit test may compare with any library, and use any package that is not for end-to-end tests.
			if imported := pathOf(spec); !file.isTest || matches(module+"test/...", imported) {
				assert.NoError(t, checkImport(file.pkg, imported), file.path)
			}
		}
	}
}

func TestWrongImportsAreFound(t *testing.T) {
	for _, c := range []struct{ pkg, imported string }{
		{"pkg/internal/steps/olm", module + "pkg/internal/steps/operator"},
		{"pkg/internal/helm/values", module + "pkg/internal/ui"},
		{"pkg/internal/kube/apply", module + "pkg/internal/engine"},
		{"pkg/cmd", module + "pkg/internal/unheard"},
		{"hack/image", module + "test/internal/lab"},
		{"pkg/internal/workflow", "helm.sh/helm/v4/pkg/chart"},
		{"pkg/cmd", "k8s.io/kubectl/pkg/cmd/get"},
	} {
		assert.Error(t, checkImport(c.pkg, c.imported), "%v", c)
	}
}

func TestTheBinaryHasNoWasmRuntime(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", module+"cmd/kubectl-bootstrap").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "helm.sh/helm/v4/pkg/engine")
	assert.NotRegexp(t, "wazero|extism", string(packages))
}
