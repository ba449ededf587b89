package fast

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func TestImageMirrorsAreAppliedChangedAndDropped(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		app := f.stepOf(kind, "app", "", deployment("", "", ""))
		write := func(mirrors string) { f.writeWithHead("imageMirrors: {"+mirrors+"}", app) }
		for _, next := range [][2]string{
			{"", "app:1"},
			{"docker.io: first.example/hub", "first.example/hub/library/app:1"},
			{"docker.io: second.example", "second.example/library/app:1"},
			{"", "app:1"},
		} {
			write(next[0])
			f.apply().OK()
			assert.Equal(t, next[1], f.Get("{..containers[0].image}", "deployment/web"))
			assert.Empty(t, f.reportOf(f.status("-ojson").OK()).Drift)
		}

		write("docker.io: first.example")
		f.save()
		write("docker.io: second.example")
		f.assertSavedIsRefused("imageMirrors")
		write("docker.io: first.example")
		f.applySaved().OK()
		f.assertSettled()
		write("docker.io: first.example, quay.io: unused.example")
		f.assertSettled()
	})
}

func TestImageMirrorsComeAfterPatchesAndThePostRenderer(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3", "4"} {
		t.Run(version, func(t *testing.T) {
			f := newFile(t)
			const untouched = "# As written.\n{apiVersion: v1, kind: ConfigMap,   metadata: {name: plain}}"
			app := f.stepOf("release", "app", "", untouched, deployment("", "", ""),
				configMap("random", `a: "{{ randAlpha 9 }}"`),
				"apiVersion: v1\nkind: PodTemplate\nmetadata: {name: hook, annotations: {helm.sh/hook: pre-install}}\n"+
					"template:\n  spec:\n    containers: [{name: a, image: hook}]")
			require.NoError(t, os.Chmod(f.WriteFile("post", "#!/bin/sh\nsed s/patched/piped/"), 0o700))
			app = withSettings(
				app,
				"helmVersion: "+version+", postrender: {binaryPath: ./post}, patches: [{target: {name: web}, "+
					"patch: {spec: {template: {spec: {containers: [{name: main, image: patched}]}}}}}]",
			)
			f.writeWithHead("imageMirrors: {docker.io/library: in.example}", app)
			f.apply().OK()
			assert.Equal(t, "in.example/piped in.example/hook", f.Get("{..image}", "deployment/web", "podtemplate/hook"))
			stored := f.Helm3("get", "manifest", "app").OK().Stdout
			assert.Contains(t, stored, "image: in.example/piped")
			assert.Equal(t, 3, strings.Count(stored, "---\n# Source: chart/templates/all.yaml\n"), stored)
			assert.Contains(t, stored, "# As written.")
			assert.Contains(t, f.Helm4("get", "hooks", "app").OK().Stdout, "image: in.example/hook")

			f.writeWithHead("imageMirrors: {docker.io/library: in.example, quay.io: unused.example}", app)
			assert.Equal(t, report.Unchanged, f.converge().Action)
		})
	}
}

func TestImagesOfTheClusterThatTheFileLacks(t *testing.T) {
	f := newFile(t)
	pod := func(name, image string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, spec: {containers: [{name: a, image: '" +
			image + "'}]}}"
	}
	f.Apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}")
	f.writeWithHead("imageMirrors: {listed.example: in.example}, extraImages: ['listed.example/extra:1']",
		f.stepOf("manifests", "app", "", pod("own", "listed.example/own:1")))
	f.apply().OK()
	f.Apply(pod("extra", "listed.example/extra:1@sha256:"+strings.Repeat("0", 64)))
	f.Apply(pod("other", "listed.example/other:1"))

	listed := f.Bootstrap("images", "--cluster", "-o", "wide").OK().Stdout
	assert.Regexp(t, `listed.example/other:1 +`+f.Namespace+` +pod/other `, listed)
	assert.NotRegexp(t, f.Namespace+` +pod/(own|extra) `, listed)
}
