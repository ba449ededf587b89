package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestHelmPluginReachesTheNamedCluster(t *testing.T) {
	withEachHelm(t, func(t *testing.T, h hostLab) {
		proxy, elsewhere := h.Proxy(nil), h.NewNamespace()
		h.addContext("other", proxy.Kubeconfig, elsewhere)
		address := clientcmd.GetConfigFromFileOrDie(proxy.Kubeconfig).Clusters[lab.Context].Server

		// What a shell, or another of Helm's plugins, leaves in the environment counts for nothing under kubectl.
		h.Bootstrap("release", "direct", "./chart").
			Env("HELM_KUBECONTEXT=other", "HELM_KUBEAPISERVER="+address, "HELM_NAMESPACE="+elsewhere,
				"HELM_PLUGIN_NAME=bootstrap", "HELM_PLUGIN_DIR="+filepath.Dir(h.Plugin())).OK()
		h.plugin("release current ./chart").OK()
		assert.True(t, isPresent(h.Env, "configmap/direct") && isPresent(h.Env, "configmap/current"))
		assert.Empty(t, proxy.Requests())

		for name, named := range map[string]struct {
			flag, value, namespace string
		}{
			"context":    {"--kube-context", "other", elsewhere},
			"kubeconfig": {"--kubeconfig", proxy.Kubeconfig, h.Namespace},
			"server":     {"--kube-apiserver", address, h.Namespace},
		} {
			before := len(proxy.Writes())
			assert.Contains(t, h.plugin("release "+name+" ./chart", named.flag, named.value).OK().Stderr, address)
			assert.Greater(t, len(proxy.Writes()), before, named.flag)
			assert.True(t, isPresent(h.Env, "configmap/"+name, "-n", named.namespace), named.flag)
		}

		h.WriteFile("tf/main.tf", `
provider "helm" {
  kubernetes { config_path = "`+proxy.Kubeconfig+`" }
}
resource "helm_release" "app" {
  name  = "app"
  chart = "../chart"
}`)
		h.plugin("plan -f tf").Fails("the providers use the kubeconfig " + proxy.Kubeconfig)
		assert.Equal(t, "default",
			h.plugin("plan -f tf -o jsonpath={.steps[0].namespace} --kubeconfig", proxy.Kubeconfig).OK().Stdout)
	})
}

func TestHelmPluginUsesTheNamedCredentials(t *testing.T) {
	withEachHelm(t, func(t *testing.T, h hostLab) {
		h.plugin("release status app --kube-as-user nobody").Fails(`User "nobody"`)
		h.plugin("release status app --kube-as-user nobody --kube-as-group a --kube-as-group system:masters").OK()

		reader := h.RestrictedKubeconfig(
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"list"}},
		)
		token := clientcmd.GetConfigFromFileOrDie(reader).AuthInfos[lab.Context].Token
		authority := h.WriteFile("ca.pem", string(h.Config.CAData))
		bare := h.KubeconfigWith(func(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			*cluster, *user = clientcmdapi.Cluster{Server: cluster.Server}, clientcmdapi.AuthInfo{Token: "expired"}
		})
		status := func(args ...string) *lab.Command { return h.plugin("release status app", args...).Kubeconfig(bare) }
		status("--kube-token", token).Fails("certificate")
		status("--kube-ca-file", authority).Fails("rejects the credentials")
		status("--kube-token", token, "--kube-insecure-skip-tls-verify=true").OK()
		status("--kube-token", token, "--kube-ca-file", authority, "--kube-tls-server-name",
			"wrong.example.com").Fails("wrong.example.com")

		debug := status("--kube-token", token, "--kube-ca-file", authority, "--debug", "--qps=50",
			"--burst-limit=2").OK().Stderr
		assert.Regexp(t, `"verb"="GET" "url"="\S+/api/v1/namespaces/`+h.Namespace+`/secrets\S*" "status"="200 OK"`, debug)
		assert.NotContains(t, debug+h.plugin("options --kube-token", token).OK().Stdout, token)
	})
}

func TestHelmPluginUsesTheNamedRepositories(t *testing.T) {
	withEachHelm(t, func(t *testing.T, h hostLab) {
		repository := repositoryLab{Env: h.Env, t: t}
		repository.publish("1.0.0", "published")
		config := h.WriteFile("team.yaml", "repositories: [{name: team, url: '"+repository.serve(repository.files())+"'}]")

		h.plugin("release web team/web").Fails(`no Helm repository is named "team"`)
		repository.installs("published",
			h.plugin("release web team/web --repository-config", config, "--repository-cache", filepath.Join(h.Home, "kept")))
		assert.DirExists(t, filepath.Join(h.Home, "kept", "kubectl-bootstrap"))
	})
}

func TestHelmPluginNamespaces(t *testing.T) {
	withEachHelm(t, func(t *testing.T, h hostLab) {
		proxy, own, other := h.Proxy(nil), h.Namespace, h.NewNamespace()
		h.addContext("bare", proxy.Kubeconfig, "")
		h.addContext("other", proxy.Kubeconfig, other)
		h.addContext("own", proxy.Kubeconfig, own)
		h.WriteFile("bootstrap.yaml",
			"{apiVersion: bootstrap/v1, kind: Bootstrap, name: "+own+", steps: [{name: app, release: {chart: ./chart}}]}")

		for line, namespace := range map[string]string{
			"release app ./chart --dry-run":                          own,
			"release app ./chart --dry-run -n " + own:                own,
			"release app ./chart --dry-run -n " + other:              other,
			"release app ./chart --dry-run --namespace=" + other:     other,
			"release app ./chart --dry-run --context other -n" + own: own,
			"tiller status":                              "kube-system",
			"tiller --dry-run -n " + other:               other,
			"tiller --dry-run -n" + own:                  own,
			"tiller --dry-run --tiller-namespace " + own: own,
			"tiller --dry-run -n kube-system":            "kube-system",
			"operator status etcd":                       "operators",
			"plan -f bootstrap.yaml":                     "default",
			"olm uninstall --dry-run":                    "olm",
		} {
			assert.Equal(t, namespace, h.plugin(line, "-o", "jsonpath={.steps[0].namespace}").OK().Stdout, line)
		}

		for line, reason := range map[string]string{
			"tiller":                               "-nkube-system or -n" + own,
			"tiller -n " + own:                     "-nkube-system or -n" + own,
			"tiller migrate":                       "-nkube-system or -n" + own,
			"tiller uninstall --kube-context bare": "-nkube-system or -ndefault",
			"operator etcd":                        "-noperators or -n" + own,
			"release app ./chart --context other":  "-n" + other + " or -n" + own,
			"release app ./chart -fcommon.main":    "put a space after -f",
			"status -oname":                        "put a space after -o",
			"apply -f bootstrap.yaml -n " + other:  "-n has no meaning with a file",
			"apply -f bootstrap.yaml -n" + own:     "-n has no meaning with a file",
		} {
			h.plugin(line).Env("HELM_KUBECONTEXT=own").Fails(reason)
		}
		assert.Empty(t, proxy.Writes())
	})
}

// No other test may put a Tiller into the namespace default.
func TestHelmPluginInAContextWithoutANamespace(t *testing.T) {
	t.Parallel()
	h := hostLab{Env: cluster.Env(t), t: t, tool: "helm3"}
	h.linkIntoHelm()
	h.addContext("bare", h.Kubeconfig, "")
	const preview = "tiller --kube-context bare --dry-run -o jsonpath={.steps[0].namespace}"
	result := h.plugin(preview).OK()
	assert.Equal(t, "kube-system", result.Stdout)
	assert.Contains(t, result.Stderr, "write -ndefault")
	assert.Equal(t, "default", h.plugin(preview, "-ndefault").OK().Stdout)

	h.Kubectl("-n", "default", "create", "deployment", "tiller-deploy", "--replicas=0", "--image", lab.Busybox).OK()
	t.Cleanup(func() { h.Kubectl("-n", "default", "delete", "deployment", "tiller-deploy").OK() })
	h.Kubectl("-n", "default", "label", "--overwrite", "deployment/tiller-deploy", "app=helm", "name=tiller").OK()
	h.plugin(preview, "-n", "default").Fails("-nkube-system or -ndefault")
}

func TestHelmPluginEndsWithHelm(t *testing.T) {
	withEachHelm(t, func(t *testing.T, h hostLab) {
		h.WriteFile("chart/templates/all.yaml", unreadyIfAsked)
		// The log is a file, as a closed pipe would end the plugin anyway.
		helm := h.Command("sh", "-c", `exec "$0" bootstrap release app ./chart -f - --timeout 1h >log 2>&1`, h.Tool(h.tool)).
			Env(h.helmHomes()...).Stdin("stuck: true").Start()
		logs := func(text string) {
			h.Eventually("the plugin logs "+text, func() bool {
				log, _ := os.ReadFile(filepath.Join(h.Home, "log"))
				return strings.Contains(string(log), text)
			})
		}
		logs("waiting for pod/unready")
		helm.Signal(syscall.SIGTERM)
		logs("interrupted")
		assert.Contains(t, h.helm("status", "app").OK().Stdout, "STATUS: failed")
	})
}

func TestHelmPluginSaysItsName(t *testing.T) {
	withEachHelm(t, func(t *testing.T, h hostLab) {
		help := h.plugin("release --help").OK().Stdout
		assert.Contains(t, help, "  helm bootstrap release web ./charts/web")
		assert.NotContains(t, help, "kubectl bootstrap")
		assert.Contains(t, h.plugin("options").OK().Stdout, "--kube-context")
		h.plugin("release delete app").Fails("`helm bootstrap release uninstall`")

		h.WriteFile("network/main.tf", "terraform {\n  backend \"s3\" {}\n}\n")
		refused := h.plugin("terraform apply network network --local -o json").Fails(`"helm bootstrap terraform state push"`)
		assert.Contains(t, soleStep(t, refused).Message, `"helm bootstrap terraform state push"`)

		const own = "run `kubectl bootstrap status`"
		h.WriteFile("chart/templates/all.yaml", settingsMap("hint: "+own))
		require.Contains(t, h.plugin("release app ./chart --dry-run --detailed-exitcode").Exits(2).Stdout, own)
	})
}
