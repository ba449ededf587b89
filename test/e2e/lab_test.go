package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// Other tests conclude from the proxy that nothing was written, so it must see writes and faults must bite.
func TestLabProxy(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	proxy := e.Proxy(func(x *lab.Exchange) {
		switch {
		case x.IsWrite() && strings.HasSuffix(x.Path, "/secrets"):
			x.Fail(http.StatusServiceUnavailable, "not today")
		case x.IsWrite():
			x.Deliver()
			x.Drop()
		}
	})

	e.Kubectl("create", "configmap", "previewed", "--dry-run=server").Kubeconfig(proxy.Kubeconfig).OK()
	assert.Empty(t, proxy.Writes())
	e.Kubectl("create", "secret", "generic", "refused").Kubeconfig(proxy.Kubeconfig).Fails("not today")
	e.Kubectl("create", "configmap", "unanswered").Kubeconfig(proxy.Kubeconfig).Fails("EOF")

	assert.Len(t, proxy.Writes(), 2)
	assert.Equal(t, "unanswered",
		e.Get("{.items[*].metadata.name}", "configmap/unanswered", "secret/refused", "--ignore-not-found"))
}

func TestLabRestrictedKubeconfig(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	kubeconfig := e.RestrictedKubeconfig(
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"list"}},
	)

	e.Kubectl("get", "pods").Kubeconfig(kubeconfig).OK()
	e.Kubectl("get", "secrets").Kubeconfig(kubeconfig).Fails("forbidden")
}
