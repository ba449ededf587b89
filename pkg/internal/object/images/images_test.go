package images

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const digest = "@sha256:40d0363f4aa684319cd721c2fcf3321785380fdc74de8ef821317cd25a10782a"

func TestParse(t *testing.T) {
	for text, full := range map[string]string{
		"nginx":                          "docker.io/library/nginx:latest",
		"nginx:1.27":                     "docker.io/library/nginx:1.27",
		"bitnami/redis:8":                "docker.io/bitnami/redis:8",
		"docker.io/nginx":                "docker.io/library/nginx:latest",
		"index.docker.io/nginx:1":        "docker.io/library/nginx:1",
		"registry-1.docker.io/a/b:1":     "docker.io/a/b:1",
		"localhost/a":                    "localhost/a:latest",
		"registry:5000":                  "docker.io/library/registry:5000",
		"registry:5000/a":                "registry:5000/a:latest",
		"[fd00::1]:5000/a__b/c--d:V1_.-": "[fd00::1]:5000/a__b/c--d:V1_.-",
		"Quay.IO/a" + digest:             "quay.io/a" + digest,
		"quay.io/a:1" + digest:           "quay.io/a:1" + digest,
	} {
		ref, err := Parse(text)
		require.NoError(t, err)
		assert.Equal(t, full, ref.String())
	}
	for _, text := range []string{"", "a b", "Nginx", "a:", "a//b", "/a:1", "https://a.io/b", "u:p@a.io/b", "a:1\n"} {
		_, err := Parse(text)
		assert.Error(t, err, text)
	}
}

func TestCheckPrefix(t *testing.T) {
	for _, prefix := range []string{"docker.io", "localhost", "registry:5000", "10.0.0.1:5000/a/b", "docker.io/library"} {
		assert.NoError(t, CheckPrefix(prefix))
	}
	for prefix, says := range map[string]string{
		"": "not a registry", "bitnami": "not a registry", "/hub": "not a registry", "a.io/": "not a registry",
		"a.io/b:1": "not a registry", "a.io/B": "not a registry", "*": "not a registry", "https://a.io": "has a scheme",
		"index.docker.io": "write docker.io", "A.io": "write a.io", "https://me:hunter2@a.io": "without credentials",
	} {
		require.ErrorContains(t, CheckPrefix(prefix), says, prefix)
		assert.NotContains(t, CheckPrefix(prefix).Error(), "hunter2")
	}
}

func TestMirrorsRewriteOnceByTheLongestPrefix(t *testing.T) {
	mirrors := Mirrors{
		"docker.io": "in.example/hub", "docker.io/bitnami": "in.example:5000/b", "docker.io/own": "docker.io/own",
		"docker.io/library/redis": "in.example/hub/cache", "quay.io": "quay.io/copies", "a.io:5000": "in.example/a",
	}
	for text, want := range map[string]string{
		"nginx":                      "in.example/hub/library/nginx",
		"nginx:1" + digest:           "in.example/hub/library/nginx:1" + digest,
		"index.docker.io/a/b:1":      "in.example/hub/a/b:1",
		"bitnami/redis:8":            "in.example:5000/b/redis:8",
		"bitnamilegacy/redis:8":      "in.example/hub/bitnamilegacy/redis:8",
		"redis:8":                    "in.example/hub/cache:8",
		"own/app:1":                  "own/app:1",
		"quay.io/a" + digest:         "quay.io/copies/a" + digest,
		"a.io:5000/b:1":              "in.example/a/b:1",
		"a.io/b:1":                   "a.io/b:1",
		"docker.io.example/b:1":      "docker.io.example/b:1",
		"nginx:(known after images)": "nginx:(known after images)",
	} {
		assert.Equal(t, want, mirrors.Image(text))
		assert.Equal(t, want, mirrors.Image(want), "a second time")
	}
}

// In these objects <IMAGE> is a sure image and «IMAGE» a guess. Nothing else may be found or changed.
func TestWhatIsFoundIsWhatIsRewritten(t *testing.T) {
	mirrors := Mirrors{"docker.io": "in.example/hub", "quay.io": "in.example/quay"}
	for _, marked := range []string{
		`{kind: Pod, spec: {initContainers: [{image: <busybox>}], containers: [{image: "<a/b:1>"}, {image: auto}],
		  volumes: [{image: {reference: "<quay.io/data:1>"}}]}, status: {containerStatuses: [{image: "a/b:1"}]}}`,
		`{kind: CronJob, metadata: {annotations: {image: "a/b:1"}},
		  spec: {jobTemplate: {spec: {template: {spec: {containers: [{image: <nginx>}]}}}}}}`,
		`{kind: Pod, spec: {containers: [{args: [
		  "--acme-http01-solver-image=«quay.io/jetstack/cert-manager-acmesolver:v1.18.2»",
		  "--prometheus-config-reloader=«quay.io/prometheus-operator/prometheus-config-reloader:v0.85.0` + digest + `»",
		  --util-image, "«a/util:1»", "redis:6379", "--helper-image=«busybox:1.35»", "--base-image=«quay.io/a/b»",
		  "--image-service=imgproxy:8080", "--from=oci://quay.io/a/b:1", "--issuer=quay.io/a", "--image=busybox",
		  "--db=db.example:5432/app", "--image=quay.io/a:v$(TAG)", "--image=$(REGISTRY)/a:1"],
		  command: [sh, -c, "run '«quay.io/a/b:1»' && true"]}]}}`,
		`{kind: Pod, spec: {containers: [{env: [{name: RELATED_IMAGE_DB, value: "«postgres:16»"},
		  {name: KAFKA_IMAGES, value: "3.9=«quay.io/s/kafka:3.9»\n4.0=«quay.io/s/kafka:4.0»\n"},
		  {name: DB, value: "postgres:5432"}, {name: IMAGE_PULL_POLICY, value: Always}, {name: IMAGE, valueFrom: {}}]}]}}`,
		`{kind: ClusterServiceVersion, spec: {relatedImages: [{name: a, image: "<quay.io/a` + digest + `>"}],
		  install: {spec: {deployments: [{spec: {template: {spec: {containers: [{image: "<quay.io/b:1>"}]}}}}]}}}}`,
		`{kind: Prometheus, spec: {image: "<quay.io/p/p:v3>", thanos: {baseImage: "«quay.io/t/t»"}, imageName: "«a/pg:17»",
		  images: {agent: "«quay.io/a:1»"}, imagePullSecrets: [{name: "a:1"}], url: "quay.io/a:1"}}`,
		`{kind: Machine, spec: {image: ubuntu-22.04, os: {image: projects/debian/images/12}, disk: {image: {id: 3}}}}`,
		`{kind: ConfigMap, data: {image: "quay.io/a:1"}}`,
		`{kind: Secret, stringData: {image: "quay.io/a:1"}}`,
	} {
		var want []string
		var before, after string
		separated := strings.NewReplacer("<", "|!", "«", "|?", ">", "|", "»", "|").Replace(marked)
		for i, part := range strings.Split(separated, "|") {
			if i%2 == 0 {
				before, after = before+part, after+part
				continue
			}
			require.Contains(t, mirrors.Image(part[1:]), "in.example/")
			want, before, after = append(want, part), before+part[1:], after+mirrors.Image(part[1:])
		}
		given := []*object.Object{parse(t, before)}
		var got []string
		for _, found := range Find(given[0]) {
			got = append(got, map[bool]string{false: "!", true: "?"}[found.IsGuess]+found.Text)
		}
		assert.ElementsMatch(t, want, got)
		rewritten := mirrors.Apply(given)
		assert.Equal(t, parse(t, after), rewritten[0])
		assert.Equal(t, parse(t, before), given[0], "the given object is changed")
		assert.Equal(t, len(want) == 0, rewritten[0] == given[0])
	}
}

func TestAnImageInParts(t *testing.T) {
	obj := parse(t, `{kind: Thing, spec: {a: {image: {registry: quay.io, repository: a/b, tag: "1"}},
	  b: {image: {repository: quay.io/c, tag: v2}}, c: {image: {repository: c/d, tag: v3}}}}`)
	assert.Equal(t, []Found{{"quay.io/a/b:1", "spec.a.image", true}, {"quay.io/c:v2", "spec.b.image", true}}, Find(obj))
	assert.Equal(t, parse(t, `{kind: Thing, spec: {a: {image: {registry: in.example, repository: q/a/b, tag: "1"}},
	  b: {image: {repository: in.example/q/c, tag: v2}}, c: {image: {repository: c/d, tag: v3}}}}`),
		Mirrors{"quay.io": "in.example/q", "docker.io": "in.example/d"}.Apply([]*object.Object{obj})[0])
}

func parse(t *testing.T, text string) *object.Object {
	t.Helper()
	obj := &object.Object{}
	require.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", "")), &obj.Object))
	return obj
}
