package lab

import (
	"path/filepath"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Context is the name of the only context in every kubeconfig that this package writes.
const Context = "lab"

// KubeconfigWith writes an edited copy of the administrator's kubeconfig and returns its path.
func (e *Env) KubeconfigWith(edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	e.t.Helper()
	current := e.admin.Contexts[e.admin.CurrentContext]
	cluster, user := e.admin.Clusters[current.Cluster].DeepCopy(), e.admin.AuthInfos[current.AuthInfo].DeepCopy()
	edit(cluster, user)

	path := filepath.Join(e.t.TempDir(), "kubeconfig")
	require.NoError(e.t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: Context,
		Contexts: map[string]*clientcmdapi.Context{
			Context: {Cluster: Context, AuthInfo: Context, Namespace: e.Namespace},
		},
		Clusters:  map[string]*clientcmdapi.Cluster{Context: cluster},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{Context: user},
	}, path))
	return path
}

// RestrictedKubeconfig returns the kubeconfig of a new ServiceAccount that may do what the rules
// allow in the test's namespace, and nothing else.
func (e *Env) RestrictedKubeconfig(rules ...rbacv1.PolicyRule) string {
	e.t.Helper()
	ctx, create := e.t.Context(), metav1.CreateOptions{}
	accounts, rbac := e.Client.CoreV1().ServiceAccounts(e.Namespace), e.Client.RbacV1()

	account, err := accounts.Create(ctx,
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "restricted-"}}, create)
	require.NoError(e.t, err)
	named := metav1.ObjectMeta{Name: account.Name}
	_, err = rbac.Roles(e.Namespace).Create(ctx, &rbacv1.Role{ObjectMeta: named, Rules: rules}, create)
	require.NoError(e.t, err)
	_, err = rbac.RoleBindings(e.Namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: account.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: account.Name, Namespace: e.Namespace}},
	}, create)
	require.NoError(e.t, err)
	token, err := accounts.CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{}, create)
	require.NoError(e.t, err)

	return e.KubeconfigWith(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
		*user = clientcmdapi.AuthInfo{Token: token.Status.Token}
	})
}
