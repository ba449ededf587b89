package cmd

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

func podWith(metadata, container string) string {
	return manifest("v1", "Pod", metadata, "spec: {containers: [{name: main, "+container+"}]}")
}

func newRepositoryWithImages(t *testing.T) repository {
	return newRepository(t, map[string]string{
		"bootstrap.yaml": `vars: {mirrors: {default: {}}, tag: {default: "1"}},
  environments: {open: {}, closed: {vars: {tag: "2", mirrors: {docker.io: in.example/hub, quay.io: in.example/quay}}}},
  imageMirrors: "${var.mirrors}", extraImages: [quay.io/extra], include: [team.yaml],
  steps: [{name: app, release: {chart: ./app, values: {tag: "${var.tag}", unused: {enabled: false}}}},
    {name: off, enabled: false, tiller: {}}, {name: script, run: {command: ["false"]}}]`,
		"app/Chart.yaml": `{apiVersion: v2, name: app, version: 1.0.0, annotations: {helm.sh/images: "- image: a/declared:1"},
  dependencies: [{name: used, version: 1.0.0}, {name: unused, version: 1.0.0, condition: unused.enabled}]}`,
		"app/charts/used/Chart.yaml": `{apiVersion: v2, name: used, version: 1.0.0,
  annotations: {artifacthub.io/images: "- image: a/used:1"}}`,
		"app/charts/unused/Chart.yaml": `{apiVersion: v2, name: unused, version: 1.0.0,
  annotations: {artifacthub.io/images: "- image: a/unused:1"}}`,
		"app/templates/web.yaml": podWith("name: web",
			`image: "web:{{ .Values.tag }}", args: ["--solver-image=quay.io/solver:1", "--base-image=quay.io/base"]`),
		"app/templates/hook.yaml": podWith("name: hook, annotations: {helm.sh/hook: pre-upgrade}", "image: hook"),
		"team.yaml": `{imageMirrors: {quay.io: team.example}, extraImages: ["quay.io/team-extra:1"], steps: [{name: team,
  manifests: {objects: [` + podWith("name: team", `image: "quay.io/team:1"`) + `,
    ` + podWith("name: other", "image: hook") + `]}}]}`,
	})
}

func TestImagesListsThoseOfEveryEnvironmentBeforeMirrors(t *testing.T) {
	r := newRepositoryWithImages(t)
	stdout, stderr := r.run(0, "images")
	assert.Equal(t, []string{
		"docker.io/a/declared:1", "docker.io/a/used:1", "docker.io/library/hook:latest", "docker.io/library/web:1",
		"docker.io/library/web:2", "quay.io/extra:latest", "quay.io/solver:1", "quay.io/team-extra:1", "quay.io/team:1",
	}, strings.Fields(stdout))
	assert.Contains(t, stderr, "open: app: pod/web: spec.containers[0].args[1]: quay.io/base has no tag")

	stdout, _ = r.run(0, "images -e closed -o wide")
	assert.Regexp(t, `quay.io/solver:1 +closed +app +default +pod/web +spec.containers\[0\].args\[0\] \(guess\)\n`, stdout)
	assert.NotContains(t, stdout, "web:1")

	stdout, _ = r.run(0, "images -e closed --only team -o jsonpath={.images[*].uses[*].mirrored}")
	assert.Equal(t, "in.example/hub/library/hook:latest in.example/quay/extra:latest team.example/team-extra:1 "+
		"team.example/team:1", stdout)
	_, stderr = r.run(1, "images --cluster")
	assert.Contains(t, stderr, "choose an environment with -e")
}

func (r repository) renderedImages(args string) (all []string) {
	for _, obj := range r.objects(args) {
		for _, found := range images.Find(obj) {
			all = append(all, found.Text)
		}
	}
	return all
}

func TestImageMirrorsFollowTheEnvironmentAndTheIncludedFile(t *testing.T) {
	r := newRepositoryWithImages(t)
	assert.ElementsMatch(t, []string{"team.example/team:1", "hook", "hook", "web:1", "quay.io/solver:1", "quay.io/base"},
		r.renderedImages("render -e open"))
	assert.ElementsMatch(t, []string{
		"team.example/team:1", "in.example/hub/library/hook", "in.example/hub/library/hook", "in.example/hub/library/web:2",
		"in.example/quay/solver:1", "in.example/quay/base",
	}, r.renderedImages("render -e closed"))
}

func TestImageMirrorsReachWhatTheOtherStepsRun(t *testing.T) {
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `imageMirrors: {ghcr.io: in.example, quay.io: in.example}, steps: [
  {name: tiller, tiller: {version: v2.17.0}},
  {name: operator, operator: {package: a, catalogImage: "quay.io/catalog:1"}},
  {name: terraform, terraform: {dir: module, image: "quay.io/runner:1"}}]`,
		"module/main.tf": `output "a" { value = 1 }`,
	})
	assert.Equal(t, []string{"in.example/helm/tiller:v2.17.0", "in.example/catalog:1", "in.example/runner:1"},
		r.renderedImages("render"))
	stdout, _ := r.run(0, "images")
	assert.Equal(t, "ghcr.io/helm/tiller:v2.17.0\nquay.io/catalog:1\nquay.io/runner:1\n", stdout)
}

func TestMistakesAboutImages(t *testing.T) {
	r := newRepository(t, nil)
	for head, says := range map[string]string{
		`imageMirrors: {bitnami: in.example}`:                                     `"bitnami" is not a registry`,
		`imageMirrors: {docker.io: "https://in.example"}`:                         "has a scheme",
		`imageMirrors: {docker.io: ""}`:                                           `"" is not a registry`,
		`vars: {r: {default: ""}}, imageMirrors: {docker.io: "${var.r}/hub"}`:     `"/hub" is not a registry`,
		`imageMirrors: {docker.io: "${var.none}"}`:                                "none",
		`extraImages: [a b]`:                                                      `extraImages[0]: "a b" is not an image`,
		`vars: {list: {default: [a, "b c"]}}, extraImages: "${var.list}"`:         `"b c" is not an image`,
		`vars: {all: {default: {docker.io: hub}}}, imageMirrors: "${var.all}"`:    `"hub" is not a registry`,
		`imageMirrors: {docker.io: "${step.a.host}"}, extraImages: ["quay.io/a"]`: "only a step can use another's output",
	} {
		r.write("bootstrap.yaml", head+", steps: []")
		for _, command := range []string{"images", "validate"} {
			_, stderr := r.run(1, command)
			assert.Contains(t, stderr, says)
			assert.Contains(t, stderr, "bootstrap.yaml:1")
		}
	}
	for args, says := range map[string]string{
		"bundle push a.tar https://in.example":                      "has a scheme",
		"bundle push a.tar in.example":                              "a.tar: no such file",
		"bundle push bootstrap.yaml in.example":                     "not an uncompressed tar",
		"bundle create a.tar --platform amd64":                      "OS/ARCHITECTURE",
		"bundle create a.tar --platform linux/amd64 --images=false": "cannot go with",
	} {
		_, stderr := r.run(1, args)
		assert.Contains(t, stderr, says)
	}
}

func TestImagesShowsNoSecret(t *testing.T) {
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `vars: {a: {sensitive: true, default: first-secret}, b: {sensitive: true, default: second-secret}},
  imageMirrors: {docker.io: "in.example/${var.b}"}, steps: [{name: a, manifests: {objects: [` +
			podWith(`name: "${var.a}"`, `image: "a:1"`) + `, ` + podWith("name: b", `image: "b:${var.a}"`) + `]}}]`,
	})
	for _, format := range []string{"wide", "json"} {
		stdout, stderr := r.run(0, "images -o "+format)
		assert.Contains(t, stdout, "docker.io/library/a:1")
		assert.Contains(t, stderr, "pod/b: spec.containers[0].image: the image is left out")
		assert.NotContains(t, stdout+stderr, "-secret")
	}
}
