package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
)

func TestALockHoldsASignedChartOfARegistry(t *testing.T) {
	e := newRepositoryLab(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	charts := "oci://" + server.Listener.Addr().String() + "/charts"
	e.signingFlags("stranger")
	signing := e.signingFlags("publisher")
	push := func(version, mark string) {
		e.publish(version, mark, signing...)
		e.Helm3("push", "repo/web-"+version+".tgz", charts, "--plain-http").OK()
	}
	e.WriteFile("bootstrap.yaml", fmt.Sprintf(`{apiVersion: bootstrap/v1, kind: Bootstrap, name: %s, namespace: %[1]s,
  recordNamespace: %[1]s, vars: {key: {default: publisher.gpg}}, steps: [{name: web, release: {chart: '%s/web',
  version: ^1, plainHTTP: true, verify: true, keyring: '${var.key}'}}]}`, e.Namespace, charts))
	emptyCache := func() string { return "KUBECTL_BOOTSTRAP_CACHE=" + t.TempDir() }

	push("1.0.0", "locked")
	e.Bootstrap("lock").OK()
	push("1.1.0", "newer")
	e.installs("locked", e.Bootstrap("apply").Env(emptyCache()))
	e.Bootstrap("outdated", "--detailed-exitcode").Exits(2)
	e.Bootstrap("bundle", "create", "charts.tar").OK()

	push("1.0.0", "published again")
	e.Bootstrap("apply").Env(emptyCache()).Fails("has the digest")

	server.Close()
	e.installs("locked", e.Bootstrap("apply"))
	e.installs("locked", e.Bootstrap("apply", "--bundle=charts.tar").Env(emptyCache()))
	e.Bootstrap("plan", "--var=key=stranger.gpg").Fails("unknown entity")
}

func TestALockHoldsOLMsFiles(t *testing.T) {
	t.Parallel()
	o := newOLMLab(t)
	server := httptest.NewServer(http.FileServer(http.Dir(o.releases)))
	defer server.Close()
	o.WriteFile("bootstrap.yaml", `{apiVersion: bootstrap/v1, kind: Bootstrap, name: olm,
  steps: [{name: olm, olm: {version: v0.28.0, source: "`+server.URL+`"}}]}`)
	assert.Contains(t, o.Bootstrap("lock").OK().Stderr, "for 2 sources")
	o.Bootstrap("bundle", "create", "olm.tar", "--images=false").OK()

	server.Close()
	assert.Contains(t, o.Bootstrap("render").OK().Stdout, o.image("v0.28.0"))
	fromBundle := o.Bootstrap("render", "--bundle=olm.tar").Env("KUBECTL_BOOTSTRAP_CACHE=" + t.TempDir())
	assert.Contains(t, fromBundle.OK().Stdout, o.image("v0.28.0"))
}
