package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// repositoryLab publishes charts with the real helm, into the folder ./repo.
type repositoryLab struct {
	*lab.Env
	t *testing.T
}

func newRepositoryLab(t *testing.T) repositoryLab {
	t.Helper()
	t.Parallel()
	return repositoryLab{Env: cluster.Env(t), t: t}
}

// writeChart writes the chart "web", whose one ConfigMap holds mark.
func (e repositoryLab) writeChart(dir, version, mark string) {
	e.WriteFile(dir+"/Chart.yaml", fmt.Sprintf("apiVersion: v2\nname: web\nversion: %s\n", version))
	e.WriteFile(dir+"/templates/mark.yaml",
		fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {mark: %q}}", mark))
}

func (e repositoryLab) publish(version, mark string, flags ...string) {
	e.writeChart("source", version, mark)
	e.Helm3(append([]string{"package", "source", "--destination=repo"}, flags...)...).OK()
	e.Helm3("repo", "index", "repo").OK()
}

func (e repositoryLab) files() http.Handler {
	return http.FileServer(http.Dir(filepath.Join(e.Home, "repo")))
}

func (e repositoryLab) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	e.t.Cleanup(server.Close)
	return server.URL
}

func (e repositoryLab) install(chart string, flags ...string) *lab.Command {
	return e.Bootstrap(append([]string{"release", "web", chart}, flags...)...)
}

// installs requires that the command puts the chart with this mark into the cluster.
func (e repositoryLab) installs(mark string, command *lab.Command) {
	e.t.Helper()
	command.OK()
	assert.Equal(e.t, mark, e.Get("{.data.mark}", "configmap/web"))
}

// signingFlags makes a key pair, with the public key in NAME.gpg, and returns the flags that sign with it.
func (e repositoryLab) signingFlags(name string) []string {
	entity, err := openpgp.NewEntity(name, "", "", nil)
	require.NoError(e.t, err)
	var private, public strings.Builder
	require.NoError(e.t, entity.SerializePrivate(&private, nil))
	require.NoError(e.t, entity.Serialize(&public))
	e.WriteFile(name+".gpg", public.String())
	return []string{"--sign", "--key", name, "--keyring", e.WriteFile(name+".key", private.String())}
}

func requiring(password *atomic.Value, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "me" || given != password.Load() {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func passwordOf(text string) *atomic.Value {
	var password atomic.Value
	password.Store(text)
	return &password
}

func TestReleaseFindsItsChart(t *testing.T) {
	e := newRepositoryLab(t)
	for _, version := range []string{"1.0.0", "1.1.0", "2.0.0", "3.0.0-rc.1"} {
		e.publish(version, version)
	}
	url := e.serve(e.files())
	e.writeChart("web", "9.0.0", "local folder")
	// Another repository of the user's, whose index is gone, is no obstacle.
	e.Helm3("repo", "add", "mine", url).OK()
	e.Helm3("repo", "add", "other", e.serve(e.files())).OK()
	require.NoError(t, os.RemoveAll(filepath.Join(e.Home, ".cache", "helm")))

	e.installs("2.0.0", e.install("web", "--repo", url))
	e.installs("1.1.0", e.install("web", "--repository", url, "--version", "^1"))
	e.installs("3.0.0-rc.1", e.install("web", "--repo", url, "--devel"))
	e.installs("1.0.0", e.install("mine/web", "--version", "1.0.0", "--devel"))
	e.installs("2.0.0", e.install("web", "--repository", "mine"))
	e.installs("1.1.0", e.install(url+"/web-1.1.0.tgz"))
	e.installs("1.0.0", e.install("repo/web-1.0.0.tgz"))
	e.installs("local folder", e.install("web"))
	e.install("web", "--repo", url, "--version", "4").Fails("available: 3.0.0-rc.1, 2.0.0")
	e.install("wbe", "--repo", url).Fails("available: web")

	e.installs("2.0.0", e.install("web", "--repo", url))
	e.publish("2.0.0", "republished")
	e.installs("republished", e.install("web", "--repo", url))
	e.publish("2.1.0", "2.1.0")
	e.installs("2.1.0", e.install("web", "--repo", url))
}

func TestReleaseVerifiesItsChart(t *testing.T) {
	e := newRepositoryLab(t)
	e.signingFlags("stranger")
	e.publish("1.0.0", "signed", e.signingFlags("publisher")...)
	e.publish("0.1.0", "unsigned")
	url := e.serve(e.files())
	verified := func(flags ...string) *lab.Command {
		return e.install("web", append(flags, "--repo", url, "--verify")...)
	}

	verified().Fails("pubring.gpg")
	verified("--keyring=stranger.gpg").Fails("unknown entity")
	verified("--keyring=publisher.gpg", "--version=0.1.0").Fails("no provenance file")
	e.installs("signed", verified("--keyring=publisher.gpg"))
	e.installs("signed", e.install("repo/web-1.0.0.tgz", "--verify", "--keyring=publisher.gpg"))

	e.publish("1.0.0", "tampered")
	verified("--keyring=publisher.gpg").Fails("does not match")
	e.installs("tampered", e.install("web", "--repo", url))
}

func TestReleaseFetchesMissingDependencies(t *testing.T) {
	e := newRepositoryLab(t)
	e.publish("1.0.0", "dependency")
	e.WriteFile(
		"shop/Chart.yaml",
		"{apiVersion: v2, name: shop, version: 1.0.0, dependencies: [{name: web, version: ^1, repository: '"+e.serve(
			e.files(),
		)+"'}]}",
	)
	e.install("./shop").Fails("--dependency-update")
	e.installs("dependency", e.install("./shop", "--dependency-update"))
	assert.Contains(t, e.install("./shop", "--dependency-update").OK().Stdout, "release/web unchanged")
}

func TestReleaseSendsCredentialsToTheRepositoryAlone(t *testing.T) {
	e := newRepositoryLab(t)
	e.publish("1.0.0", "private")
	password := passwordOf("hunter2-hunter2")
	url, elsewhere := e.serve(requiring(password, e.files())), e.serve(requiring(password, e.files()))
	credentials := []string{"--repo", url, "--repository-username=me", "--repository-password=hunter2-hunter2"}

	e.install("web", "--repo", url).Fails("401", "--repository-username")
	assert.NotContains(t,
		e.install("web", "--repo", url, "--username=me", "--password=wrong-wrong").Fails("refused").Stderr, "wrong-wrong")
	e.installs("private", e.install("web", credentials...))

	e.publish("1.1.0", "elsewhere")
	e.Helm3("repo", "index", "repo", "--url", elsewhere).OK()
	e.install("web", credentials...).Fails("--pass-credentials")
	e.installs("elsewhere", e.install("web", append(credentials, "--pass-credentials")...))

	e.publish("1.2.0", "configured")
	e.Helm3("repo", "add", "private", url, "--username=me", "--password=hunter2-hunter2").OK()
	e.installs("configured", e.install("private/web"))
}

func TestReleaseUsesTheRepositorysCertificates(t *testing.T) {
	e := newRepositoryLab(t)
	e.publish("1.0.0", "over TLS")
	certificate, key, err := cert.GenerateSelfSignedCertKey("client", nil, nil)
	require.NoError(t, err)
	client, err := cert.ParseCertsPEM(certificate)
	require.NoError(t, err)
	server := httptest.NewUnstartedServer(e.files())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.TLS.VerifyConnection = func(state tls.ConnectionState) error {
		return state.PeerCertificates[0].CheckSignatureFrom(client[1])
	}
	server.StartTLS()
	defer server.Close()
	authority := "--repository-ca-file=" + e.WriteFile("ca.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	identity := []string{
		"--repo",
		server.URL,
		"--repository-cert-file",
		e.WriteFile("cert.pem", string(certificate)),
		"--repository-key-file",
		e.WriteFile("key.pem", string(key)),
	}

	e.install("web", identity...).Fails("--repository-ca-file")
	e.install("web", "--repo", server.URL, authority).Fails("index.yaml")
	e.installs("over TLS", e.install("web", append(identity, authority)...))
	e.install("web", append(identity, "--repository-insecure-skip-tls-verify")...).OK()
}

func TestReleasePullsFromARegistry(t *testing.T) {
	e := newRepositoryLab(t)
	password := passwordOf("first-password")
	server := httptest.NewServer(requiring(password, registry.New(registry.Logger(log.New(io.Discard, "", 0)))))
	defer server.Close()
	host := server.Listener.Addr().String()
	charts := "oci://" + host + "/charts"
	e.Helm3("registry", "login", host, "--plain-http", "--username=me", "--password=first-password").OK()
	signing := e.signingFlags("publisher")
	for _, version := range []string{"1.0.0", "1.1.0+build", "2.0.0-rc.1"} {
		e.publish(version, version, signing...)
		e.Helm3("push", "repo/web-"+version+".tgz", charts, "--plain-http").OK()
	}

	e.install(charts + "/web").Fails("--plain-http")
	e.installs("1.1.0+build", e.install(charts+"/web", "--plain-http"))
	e.installs("2.0.0-rc.1", e.install("web", "--repo", charts, "--plain-http", "--devel"))
	e.installs("1.0.0", e.install(charts+"/web:1.0.0", "--plain-http", "--verify", "--keyring=publisher.gpg"))
	e.install(charts+"/web", "--plain-http", "--version=3.0.0").Fails("available: 2.0.0-rc.1, 1.1.0+build, 1.0.0")

	// A password from a flag is used once and not stored.
	password.Store("second-password")
	e.install(charts+"/web", "--plain-http").Fails("helm registry login")
	e.installs("1.1.0+build",
		e.install(charts+"/web", "--plain-http", "--version=1.1.0+build", "--username=me", "--password=second-password"))
	e.install(charts+"/web", "--plain-http").Fails("helm registry login")

	e.Helm3("registry", "logout", host).OK()
	e.WriteFile(".docker/config.json",
		fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte("me:second-password"))))
	e.installs("1.0.0", e.install(charts+"/web", "--plain-http", "--version=1.0.0"))

	server.Close()
	e.Bootstrap("release", "status", "web", "--detailed-exitcode").OK()
	e.Bootstrap("release", "uninstall", "web").OK()
}
