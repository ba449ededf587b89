package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// idleProgram ends at once if its argument is "end", and otherwise when it is told to.
const idleProgram = `package main

import ("os"; "os/signal"; "syscall")

func main() {
	if len(os.Args) < 2 || os.Args[1] != "end" {
		stop := make(chan os.Signal, 1)
		signal.Notify(stop, syscall.SIGTERM)
		<-stop
	}
}`

// idleLayer has idleProgram as its only file.
func idleLayer(t *testing.T, e *lab.Env) v1.Layer {
	program := filepath.Join(e.Home, "idle")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", program, e.WriteFile("idle.go", idleProgram))
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	content, err := os.ReadFile(program)
	require.NoError(t, err)
	return layerOf(t, "idle", content)
}

func layerOf(t *testing.T, file string, content []byte) v1.Layer {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: file, Mode: 0o755, Size: int64(len(content))}))
	_, err := archive.Write(content)
	require.NoError(t, errors.Join(err, archive.Close()))
	return static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer)
}

// publishImage pushes an index for the node's architecture and one other, and returns its digest.
func publishImage(t *testing.T, ref string, idle v1.Layer) (digest string) {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range []string{runtime.GOARCH, "s390x"} {
		image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{Entrypoint: []string{"/idle"}},
		})
		require.NoError(t, err)
		image, err = mutate.AppendLayers(image, idle, layerOf(t, "name", []byte(ref+architecture)))
		require.NoError(t, err)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	tag, err := name.NewTag(ref)
	require.NoError(t, err)
	require.NoError(t, remote.WriteIndex(tag, index))
	hash, err := index.Digest()
	require.NoError(t, err)
	return hash.String()
}

func TestAirGap(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	outside, inside := e.Registry(), e.ClusterRegistry()
	web := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(e.Home, "served"))))
	defer web.Close()

	idle, digests := idleLayer(t, e), map[string]string{}
	for _, image := range []string{"web", "hook", "solver", "agent", "extra"} {
		digests[image] = publishImage(t, outside.Host+"/team/"+image+":1", idle)
	}
	write := func(path, text string) {
		e.WriteFile(path, strings.NewReplacer("OUTSIDE", outside.Host, "WEB", web.URL, "NAMESPACE", e.Namespace,
			"DIGEST", digests["agent"]).Replace(text))
	}
	write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.2.0}")
	write("web/templates/all.yaml", `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}, annotations: {password: "{{ .Values.password }}"}},
  spec: {containers: [{name: a, image: "OUTSIDE/team/web:1", args: ["--solver=OUTSIDE/team/solver:1"]}]}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}},
  spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: a, image: "OUTSIDE/team/hook:1", args: [end]}]}}}}`)
	e.Helm3("package", "web", "--destination=served").OK()
	e.Helm3("repo", "index", "served").OK()
	write("served/agent.yaml", `---
{apiVersion: v1, kind: Pod, metadata: {name: agent},
  spec: {containers: [{name: a, image: "OUTSIDE/team/agent@DIGEST"}]}}`)
	write(
		"bootstrap.yaml",
		`{apiVersion: bootstrap/v1, kind: Bootstrap, name: NAMESPACE,
  namespace: NAMESPACE, recordNamespace: NAMESPACE,
  vars: {password: {sensitive: true}, imageMirrors: {default: {}}},
  imageMirrors: "${var.imageMirrors}", extraImages: ["OUTSIDE/team/extra:1"],
  steps: [{name: web, release: {chart: web, repository: "WEB", version: ^1, values: {password: "${var.password}"}}},
    {name: agent, manifests: {paths: ["WEB/agent.yaml"]}}]}`,
	)

	const password = "--var=password=not-for-the-bundle"
	e.Bootstrap("lock").OK()
	e.Bootstrap("bundle", "create", "platform.tar", "--platform=linux/"+runtime.GOARCH, password).OK()
	bundle := filepath.Join(e.Home, "platform.tar")
	content, err := os.ReadFile(bundle)
	require.NoError(t, err)
	assert.NotContains(t, string(content), "not-for-the-bundle")

	web.Close()
	outside.Signal(os.Kill)
	<-outside.Done()
	require.NoError(t, os.Remove(filepath.Join(e.Home, "bootstrap.lock")))
	emptyCache := "KUBECTL_BOOTSTRAP_CACHE=" + t.TempDir()

	push := e.Bootstrap("bundle", "push", bundle, inside.Host+"/platform", "--plain-http").Env(emptyCache)
	e.WriteFile("mirrors.yaml", push.OK().Stdout)
	inGap := []string{"--bundle", bundle, "--var-file=mirrors.yaml", password}
	e.Bootstrap("apply", "--timeout=90s").With(inGap...).Env(emptyCache).OK()

	mirror := inside.Host + "/platform/" + strings.ReplaceAll(outside.Host, ":", "-") + "/team/"
	assert.Equal(t, mirror+"web:1 Running", e.Get("{.items[0].spec.containers[0].image} {.items[0].status.phase}",
		"pods", "--selector=app=web"))
	assert.Equal(t, mirror+"hook:1 1", e.Get("{..containers[0].image} {.status.succeeded}", "job/hook"))
	assert.Equal(t, mirror+"agent@"+digests["agent"]+" Running",
		e.Get("{.status.containerStatuses[0].imageID} {.status.phase}", "pod/agent"))

	// A controller starts these two later.
	solver := strings.TrimPrefix(e.Get("{..containers[0].args[0]}", "deployment/web"), "--solver=")
	e.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: later},
  spec: {containers: [{name: a, image: %q}, {name: b, image: %q}]}}`, solver, mirror+"extra:1"))
	e.Kubectl("wait", "--for=condition=Ready", "pod/later", "--timeout=90s").OK()
	assert.NotContains(t, e.Bootstrap("images", "--cluster").With(inGap...).Env(emptyCache).OK().Stdout, inside.Host)
	e.Bootstrap("plan", "--detailed-exitcode").With(inGap...).Env(emptyCache).OK()
}

func TestOLMsImagesAreListedAndRewritten(t *testing.T) {
	t.Parallel()
	o := newOLMLab(t)
	o.WriteFile(
		"bootstrap.yaml",
		`{apiVersion: bootstrap/v1, kind: Bootstrap, name: olm, imageMirrors: {quay.io: in.example},
  steps: [{name: olm, olm: {version: v0.28.0, source: "`+o.releases+`"}}]}`,
	)
	assert.Contains(t, o.Bootstrap("images").OK().Stdout, o.image("v0.28.0")+"\n")
	rendered := o.Bootstrap("render").OK().Stdout
	assert.Contains(t, rendered, strings.Replace(o.image("v0.28.0"), "quay.io", "in.example", 1))
	assert.NotRegexp(t, `quay.io/operator(-framework|hubio)/`, rendered)
}
