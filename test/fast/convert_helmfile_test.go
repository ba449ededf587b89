package fast

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// newHelmfile lays out a repository that has a secret of each kind, and serves its charts.
func newHelmfile(t *testing.T, e *lab.Env) (variables []string, chartsURL string) {
	t.Helper()
	data := e.Path("test/fast/testdata/convert")
	for _, name := range []string{"inline", "plain", "state", "literal", "fetched", "command"} {
		e.WriteFile("vals/"+name, "Canary-"+name)
	}
	files := os.DirFS(data + "/helmfile")
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = fs.ReadFile(files, name)
			e.WriteFile("repo/"+name, strings.ReplaceAll(string(text), "VALS_DIR", e.Home+"/vals"))
		}
		return err
	}))
	e.EncryptFile("repo/env/staging-secrets.yaml", "db: {password: Canary-staging, pin: 918273, short: zq}")
	e.EncryptFile("repo/env/prod-secrets.yaml", "db: {password: Canary-prod, pin: 817263, short: qz}")
	keys := e.EncryptFile("repo/values/secrets.yaml", "auth: {password: Canary-release}")

	e.Helm3("package", "repo/base/chart", "--destination=charts").OK()
	e.Helm3("repo", "index", "charts").OK()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "Canary-charts" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(e.Home+"/charts")).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return []string{
		keys[0],
		e.PathWith("sops", "kustomize", "helmfile", "helm4") + string(os.PathListSeparator) + data + "/standin/bin",
		"HELM_PLUGINS=" + data + "/standin/plugins",
		"HELMFILE_UPGRADE_NOTICE_DISABLED=true",
		"TARGET_NAMESPACE=" + e.Namespace,
		"CHARTS_HOST=" + server.URL,
		"CHARTS_PASSWORD=Canary-charts",
		"API_TOKEN=Canary-token",
	}, server.URL
}

func secretsIn(t *testing.T, manifest string) map[string]corev1.Secret {
	t.Helper()
	secrets := map[string]corev1.Secret{}
	for document := range strings.SplitSeq("\n"+manifest, "\n---\n") {
		var secret corev1.Secret
		if require.NoError(t, yaml.Unmarshal([]byte(document), &secret)); secret.Kind == "Secret" {
			secret.Namespace = ""
			secrets[secret.Name] = secret
		}
	}
	return secrets
}

func TestAConvertedHelmfileChangesNothingAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	variables, server := newHelmfile(t, e)
	helmfile := func(args ...string) *lab.Command {
		return e.Command(e.Tool("helmfile"), args...).Dir(e.Home + "/repo").Env(variables...)
	}
	helmfile("-e", "prod", "sync").OK()

	converted := e.Bootstrap("convert", "repo", "-e", "staging", "-e", "prod", "--output-dir=out").Env(variables...).OK()
	assert.True(
		t,
		strings.HasPrefix(converted.Stderr, "# Running helmfile build on repo/helmfile.yaml, which runs its own"),
	)
	for _, note := range []string{
		"repo/apps/helmfile.yaml.gotmpl:49: hooks of web", "repo/apps/elsewhere.yaml: helmfile leaves this file out of prod",
		"repo/values/web.yaml.gotmpl:16: reversed of web may hold a secret, and is not written: set WEB_REVERSED",
		"repo/values/web.yaml.gotmpl:17: command of web may hold a secret", "the file does not read IMAGE_TAG",
	} {
		assert.Contains(t, converted.Stderr, note)
	}
	printed := e.Bootstrap("convert", "repo", "-e", "staging,prod").Env(variables...).OK()
	e.WriteFile("repo/bootstrap.yaml", printed.Stdout)
	written := converted.Stderr + printed.Stdout
	paths, _ := filepath.Glob(e.Home + "/out/*/*")
	require.NotEmpty(t, paths)
	for _, path := range append(paths, e.Home+"/out/bootstrap.yaml") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		written += string(text)
	}
	assert.NotRegexp(
		t,
		`(?i)canary|yranac|Q2FuYXJ5|918273|817263|\b(zq|qz)\b`,
		strings.ReplaceAll(written, e.Namespace, ""),
	)
	want, err := os.ReadFile(e.Path("test/fast/testdata/convert/helmfile.yaml"))
	require.NoError(t, err)
	assert.Equal(t, string(want),
		strings.NewReplacer(e.Home, "HOME", e.Namespace, "NAMESPACE", server, "SERVER").Replace(printed.Stdout))

	variables = append(variables, "WEB_REVERSED=yranaC-to", "WEB_COMMAND=Canary-command")
	assert.Equal(t, secretsIn(t, helmfile("-e", "staging", "template").OK().Stdout),
		secretsIn(t, e.Bootstrap("render", "-f", "repo", "-e", "staging", "--show-secrets").Env(variables...).OK().Stdout))
	planned := e.Bootstrap("plan", "-f", "out", "-e", "prod", "--detailed-exitcode").Env(variables...).OK()
	assert.NotRegexp(t, "(?i)canary", planned.Stdout+planned.Stderr)

	e.WriteFile("out/bootstrap.yaml", "edited")
	e.Bootstrap("convert", "repo/base", "-e", "prod", "--output-dir=out").Env(variables...).Fails("has other content")
}

func TestConvertSaysWhyItCannotEvaluateAHelmfile(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	e.WriteFile("helmfile.yaml", "releases: [{name: a, chart: b/c}]")
	path := e.PathWith("helm3", "helmfile")
	e.Bootstrap("convert", ".").Env("PATH=").Fails("the helmfile program, which is not on PATH")
	e.Bootstrap("convert", ".", "-e", "prod").Env(path).Fails("in the environment prod", "no releases found")
	e.Bootstrap("convert", ".", "--state=a").Fails("are for Terraform files")
	e.WriteFile("main.tf", "")
	e.Bootstrap("convert", ".", "-e", "prod").Fails("name the file")
}
