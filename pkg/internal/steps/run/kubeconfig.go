package run

import (
	"cmp"
	"net/http"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

// writeKubeconfig writes one whose only context is the run's connection, whatever flags or program made that.
func writeKubeconfig(path string, from *kube.Cluster, namespace string) error {
	c := from.Config
	cluster := &clientcmdapi.Cluster{
		Server: c.Host, TLSServerName: c.ServerName, InsecureSkipTLSVerify: c.Insecure,
		CertificateAuthorityData: c.CAData, CertificateAuthority: unlessInline(c.CAFile, c.CAData),
	}
	if c.Proxy != nil {
		server, _, err := rest.DefaultServerUrlFor(c)
		if err != nil {
			return err
		}
		if proxy, err := c.Proxy(&http.Request{URL: server}); err != nil {
			return err
		} else if proxy != nil {
			cluster.ProxyURL = proxy.String()
		}
	}
	user := &clientcmdapi.AuthInfo{
		ClientCertificateData: c.CertData, ClientCertificate: unlessInline(c.CertFile, c.CertData),
		ClientKeyData: c.KeyData, ClientKey: unlessInline(c.KeyFile, c.KeyData),
		Token: c.BearerToken, TokenFile: unlessInline(c.BearerTokenFile, nil), Username: c.Username, Password: c.Password,
		Impersonate: c.Impersonate.UserName, ImpersonateUID: c.Impersonate.UID, ImpersonateGroups: c.Impersonate.Groups,
		ImpersonateUserExtra: c.Impersonate.Extra, AuthProvider: c.AuthProvider, Exec: c.ExecProvider,
	}
	if c.ExecProvider != nil && c.ExecProvider.Config != nil {
		cluster.Extensions = map[string]runtime.Object{"client.authentication.k8s.io/exec": c.ExecProvider.Config}
	}
	name := cmp.Or(from.Context, "default")
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
	}, path)
}

// unlessInline returns a path that holds from any folder, or "" if the kubeconfig has the content itself.
func unlessInline(path string, content []byte) string {
	if path == "" || len(content) > 0 {
		return ""
	}
	whole, _ := filepath.Abs(path)
	return whole
}
