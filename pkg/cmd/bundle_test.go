package cmd

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// privateRegistry has the image app:1, a certificate in ca.crt and a login in logins/config.json.
func (r repository) privateRegistry() (host string) {
	quiet := log.New(io.Discard, "", 0)
	handler := registry.New(registry.Logger(quiet))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != "registry-secret" {
			reply.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			reply.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(reply, request)
	}))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	r.Cleanup(server.Close)
	host = server.Listener.Addr().String()
	r.write("ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	r.write("logins/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host,
		base64.StdEncoding.EncodeToString([]byte("me:registry-secret"))))

	image, err := random.Image(10, 1)
	require.NoError(r, err)
	tag, err := name.NewTag(host + "/app:1")
	require.NoError(r, err)
	require.NoError(r, remote.Write(tag, image, remote.WithTransport(server.Client().Transport),
		remote.WithAuth(&authn.Basic{Username: "me", Password: "registry-secret"})))
	return host
}

func TestBundlesWithAPrivateRegistry(t *testing.T) {
	r := newRepository(t, nil)
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HELM_REGISTRY_CONFIG", "")
	host := r.privateRegistry()
	r.write("bootstrap.yaml", fmt.Sprintf(`extraImages: ["%s/app:1", "%[1]s/gone:1"], steps: [],
  vars: {path: {sensitive: true, default: path-secret}, mirror: {}}, imageMirrors: {"%[1]s": "${var.mirror}"},
  environments: {a: {vars: {mirror: "%[1]s/site/a"}}, b: {vars: {mirror: "%[1]s/site/${var.path}"}}}`, host))
	fails := func(args, says string) {
		t.Helper()
		_, stderr := r.run(1, args)
		assert.Contains(t, stderr, says)
	}
	fails("bundle create all.tar", "bootstrap lock")
	r.run(0, "lock")
	fails("bundle create all.tar", "--ca-file")
	fails("bundle create all.tar --ca-file ca.crt", "docker login")
	t.Setenv("DOCKER_CONFIG", "logins")
	fails("bundle create all.tar --ca-file ca.crt", "/gone:1: ")
	fails("bundle create all.tar --ca-file ca.crt --exclude-image gone", `no image starts with "gone"`)
	r.run(0, "bundle create all.tar --ca-file ca.crt --exclude-image "+host+"/gone")
	content, err := os.ReadFile("all.tar")
	require.NoError(t, err)
	assert.NotContains(t, string(content), "-secret")

	t.Setenv("DOCKER_CONFIG", t.TempDir())
	t.Setenv("HELM_REGISTRY_CONFIG", "logins/config.json")
	stdout, _ := r.run(0, "bundle push all.tar "+host+"/site --ca-file ca.crt")
	assert.Equal(t, fmt.Sprintf("imageMirrors:\n  %s: %[1]s/site/a\n", host), stdout)
}

func TestThePrintedMirrorsSpareAnImageThatWasLeftOut(t *testing.T) {
	r := newRepository(t, nil)
	t.Setenv("DOCKER_CONFIG", "logins")
	host := r.privateRegistry()
	r.write("bootstrap.yaml", fmt.Sprintf(`extraImages: ["%s/app:1", "%[1]s/app:2", "%[1]s/gone:1"], steps: []`, host))
	r.run(0, "lock")
	r.run(0, fmt.Sprintf("bundle create all.tar --ca-file ca.crt --exclude-image %s/gone,%[1]s/app:2", host))

	stdout, stderr := r.run(0, "bundle push all.tar "+host+"/site --ca-file ca.crt")

	assert.Contains(t, stdout, fmt.Sprintf("  %s/gone: %[1]s/gone\n", host))
	assert.Contains(t, stderr, "/app:2 was left out")
}

func TestABundleWithoutImagesHasTheSources(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(reply, "---\n"+manifest("v1", "Secret", "name: login", "stringData: {a: b}"))
	}))
	defer server.Close()
	r := newRepository(t, map[string]string{"bootstrap.yaml": `vars: {unset: {}},
  steps: [{name: a, manifests: {paths: ["` + server.URL + `/a.yaml"]}}, {name: b, tiller: {version: "${var.unset}"}}]`})
	r.run(0, "lock")
	_, stderr := r.run(0, "bundle create sources.tar --images=false")
	assert.Contains(t, stderr, "/a.yaml as it is served, with the values of secret/login")
	assert.Contains(t, stderr, "sources.tar: 1 source and 0 images")

	server.Close()
	t.Setenv("KUBECTL_BOOTSTRAP_CACHE", t.TempDir())
	assert.Len(t, r.objects("render --only a --bundle sources.tar"), 1)
}
