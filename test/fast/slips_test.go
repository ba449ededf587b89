package fast

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlipsAreErrorsBeforeAnyWrite(t *testing.T) {
	f := newFile(t)
	const block = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: "
	step := f.stepOf("manifests", "app", "", configMap("one", ""))
	f.applySteps(step)

	f.WriteFile("app/templates/more.yaml", "\n")
	f.assertRefused("more.yaml holds no objects")
	f.WriteFile("app/templates/more.yaml", block+"two\n"+block+"three\n")
	f.assertRefused("more.yaml:6", `is a "---" missing?`)
	f.WriteFile("app/templates/more.yaml", "# "+configMap("two", ""))
	f.assertNoWrites()

	f.prune("-f", "other.yaml").Fails("bootstrap.yaml is named already")
	head := "apiVersion: bootstrap/v1\nkind: Bootstrap\nname: " + f.Namespace + "\nrecordNamespace: " + f.Namespace + "\n"
	for _, cut := range []string{head, head + "steps:\n"} {
		f.WriteFile("bootstrap.yaml", cut)
		f.assertSurvives(func() { f.prune().Fails("the file has no steps") }, "configmap/one")
	}
}

func TestLinksToFoldersAreFollowed(t *testing.T) {
	f := newFile(t)
	step := f.stepOf("manifests", "app", "", configMap("one", ""))
	f.WriteFile("elsewhere/two.yaml", configMap("two", ""))
	require.NoError(t, os.Symlink("../../elsewhere", filepath.Join(f.Home, "app/templates/linked")))
	require.NoError(t, os.Symlink("../app/templates", filepath.Join(f.Home, "elsewhere/back")))
	f.applySteps(step)
	assert.True(t, f.exists("configmap/two"))

	require.NoError(t, os.RemoveAll(filepath.Join(f.Home, "elsewhere")))
	f.assertRefused("linked: no such file")
}

func TestDeletingAllOfAStepNeedsPruneAndConsent(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		role := "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: " + f.Namespace + "}}"
		f.applySteps(f.stepOf(kind, "app", "", role, configMap("keys", "")))
		f.writeSteps(f.stepOf(kind, "app", "", role, configMap("keys, namespace: "+f.NewNamespace(), "")))
		f.assertSurvives(func() {
			f.apply("--prune").Fails("--yes")
			assert.Contains(t, f.apply().OK().Stdout, "configmap/keys kept: deleting all that a step had needs --prune")
			f.assertNoWrites()
			f.apply("--prune").Fails("--yes")
		}, "configmap/keys")
		f.prune().OK()
		assert.False(t, f.exists("configmap/keys"))
	})
}

func TestOutputThatCannotBeWrittenFailsTheRunAtItsEnd(t *testing.T) {
	s := newRelease(t).write(configMap("one", ""), service("ports: [{port: 80}]"))
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer writer.Close()
	for _, flags := range [][]string{{"--dry-run"}, nil} {
		assert.Equal(t, 1, strings.Count(s.apply(flags...).Stdout(writer).Fails("writing to stdout").Stderr, "error:"))
	}
	assert.Equal(t, "1=deployed", s.revisions())
	assert.Empty(t, s.Get("{.items[*].metadata.name}", "leases"))
}

func TestAnEmptiedResourceOfAKustomizationIsAnError(t *testing.T) {
	f := newFile(t)
	step := f.stepOf("manifests", "app", "", configMap("one", ""))
	f.WriteFile("app/templates/kustomization.yaml", "resources: [all.yaml, more.yaml]")
	f.WriteFile("app/templates/more.yaml", "---\n"+configMap("two", ""))
	f.applySteps(step)
	f.WriteFile("app/templates/more.yaml", "")
	f.assertRefused("more.yaml holds no objects")
}

func TestDeletingAllOfAStepNeedsConsentAlsoAfterWaitingForAnother(t *testing.T) {
	f := newFile(t)
	const output = "waitFor: [{object: ns/default, for: 'jsonpath={.metadata.name}', output: name}]"
	later := strings.Replace(f.stepOf("release", "later", "", configMap("later", "")), "release: {",
		"release: {values: {name: '${step.app.name}'}, ", 1)
	f.applySteps(f.stepOf("manifests", "app", output, configMap("keys", "")), later)
	f.assertSurvives(func() {
		f.applySteps(f.stepOf("manifests", "app", output, configMap("keys, namespace: "+f.NewNamespace(), "")), later)
	}, "configmap/keys")
}
