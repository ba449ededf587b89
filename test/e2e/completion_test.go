package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// completer installs completion, and returns what the host offers at the end of a line, without descriptions.
func (h hostLab) completer() func(line string) []string {
	var program string
	if h.tool == "kubectl" {
		h.link(h.Plugin(), "bin/kubectl-bootstrap")
		h.writeProgram("bin/kubectl_complete-bootstrap", h.Bootstrap("completion").OK().Stdout)
		// An old cluster's own kubectl completes no plugins.
		program = strings.TrimSpace(
			h.Command(h.Path("hack/tool"), "kubectl").Env(os.Environ()...).Env("KUBERNETES_VERSION=").OK().Stdout,
		)
	} else {
		h.linkIntoHelm()
		program = h.Tool(h.tool)
	}
	return func(line string) (offered []string) {
		result := h.Command(program, strings.Split("__complete bootstrap "+line, " ")...).
			Env(h.helmHomes()...).Env("PATH=" + filepath.Join(h.Home, "bin") + ":" + os.Getenv("PATH")).OK()
		assert.Regexp(h.t, `^(\[Debug\].*\n)*Completion ended with directive: \w+\n$`, result.Stderr,
			"only the host may write there")
		for candidate := range strings.Lines(result.Stdout) {
			if candidate[0] != ':' {
				offered = append(offered, strings.Fields(candidate)[0])
			}
		}
		return offered
	}
}

func (h hostLab) contextFlag() string {
	if h.tool == "kubectl" {
		return "--context"
	}
	return "--kube-context"
}

func TestCompletion(t *testing.T) {
	withEach(t, []string{"kubectl", "helm3", "helm4"}, func(t *testing.T, h hostLab) {
		complete, proxy, elsewhere := h.completer(), h.Proxy(nil), h.NewNamespace()
		h.writeChart()
		h.Bootstrap("release", "web", "./chart").OK()
		h.Bootstrap("release", "shop", "./chart", "-n", elsewhere).OK()
		h.Kubectl("create", "configmap", "network.tf-config").OK()
		h.addContext("proxied", proxy.Kubeconfig, elsewhere)
		h.WriteFile("bootstrap.yaml", `
apiVersion: bootstrap/v1
kind: Bootstrap
name: platform
vars: {secret: {command: [touch, ran]}}
steps:
  - {name: olm, olm: {}}
  - {name: web, release: {chart: ./chart, values: {secret: "${var.secret}"}}}`)

		for line, want := range map[string][]string{
			"te":                              {"terraform"},
			"release install --create-":       {"--create-namespace"},
			"release w":                       {"web"},
			"release status ":                 {"web"},
			"release status web ":             nil,
			"terraform state pull ":           {"network"},
			"operator status ":                nil,
			"status --context ":               {lab.Context, "proxied"},
			"status --kubec":                  {"--kubeconfig"},
			"status -o w":                     {"wide"},
			"apply -f bootstrap.yaml --only ": {"olm", "web"},
			"plan -f . --skip olm,":           {"olm,web"},
			"plan -f missing.yaml --only ":    nil,

			"status " + h.contextFlag() + "=p":                   {"proxied"},
			"status --namespace=" + elsewhere:                    {elsewhere},
			"tiller --tiller-namespace kube-s":                   {"kube-system"},
			"release status -n " + elsewhere + " ":               {"shop"},
			"release uninstall " + h.contextFlag() + " proxied ": {"shop"},
		} {
			// On a busy machine a key press can run out of time.
			h.Eventually(fmt.Sprintf("%q offers %q", line, want), func() bool { return slices.Equal(want, complete(line)) })
		}
		assert.NotEmpty(t, proxy.Requests())
		assert.Empty(t, proxy.Writes())
		assert.NoFileExists(t, filepath.Join(h.Home, "ran"))
	})
}

func TestCompletionGivesUpOnACluster(t *testing.T) {
	withEach(t, []string{"kubectl", "helm3", "helm4"}, func(t *testing.T, h hostLab) {
		complete := h.completer()
		silent := h.Proxy(func(x *lab.Exchange) {
			<-t.Context().Done()
			x.Drop()
		})
		h.addContext("silent", silent.Kubeconfig, "")
		// This login lasts as long as the program that waits for it.
		login := h.writeProgram("login", "#!/bin/sh\necho Please log in >&2\nwhile printf ' '; do sleep 1; done")
		h.addContext("login", h.KubeconfigWith(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
			*user = clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
				APIVersion:      "client.authentication.k8s.io/v1",
				Command:         login,
				InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
			}}
		}), "")

		for _, context := range []string{"silent", "login", "missing"} {
			assert.Empty(t, complete("release status --wait-for-cluster=1h "+h.contextFlag()+" "+context+" "), context)
		}
	})
}
