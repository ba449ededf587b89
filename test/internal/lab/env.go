package lab

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// namespacePrefix starts the name of every test's namespace.
const namespacePrefix = "t-"

// Env is one test's view of the cluster: a namespace, a home directory and a kubeconfig of its own.
type Env struct {
	// Namespace exists, is the namespace of the kubeconfig's context, and is deleted with the test.
	Namespace string
	// Home is the home directory and the working directory of every command.
	Home string
	// Kubeconfig is the path of an administrator's kubeconfig, which commands use by default.
	Kubeconfig string

	Config  *rest.Config
	Client  kubernetes.Interface
	Dynamic dynamic.Interface

	t       *testing.T
	cluster *Cluster
	admin   *clientcmdapi.Config
}

// Env prepares the cluster for a test. Where no cluster can run it skips the test; in CI a test
// that is skipped, for this or any other reason, fails.
func (c *Cluster) Env(t *testing.T) *Env {
	t.Helper()
	t.Cleanup(func() {
		if t.Skipped() && os.Getenv("CI") == "true" {
			t.Error("an end-to-end test may not be skipped in CI")
		}
	})
	if testing.Short() {
		t.Skip("-short leaves out the tests that need a cluster")
	}
	if err := c.check(); err != nil {
		t.Skip(err)
	}
	path, err := c.kubeconfig()
	require.NoError(t, err)

	e := &Env{t: t, cluster: c, Home: t.TempDir()}
	e.connect(path)
	e.Namespace = e.NewNamespace()
	e.Kubeconfig = e.KubeconfigWith(func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {})
	return e
}

func (e *Env) connect(kubeconfig string) {
	var err error
	e.admin, err = clientcmd.LoadFromFile(kubeconfig)
	require.NoError(e.t, err)
	e.Config, err = clientcmd.NewDefaultClientConfig(*e.admin, nil).ClientConfig()
	require.NoError(e.t, err)
	e.Config.QPS = -1
	e.Config.WarningHandler = rest.NoWarnings{}
	e.Client, err = kubernetes.NewForConfig(e.Config)
	require.NoError(e.t, err)
	e.Dynamic, err = dynamic.NewForConfig(e.Config)
	require.NoError(e.t, err)
}

// NewNamespace creates a namespace named after the test, and deletes it when the test ends.
func (e *Env) NewNamespace() string {
	e.t.Helper()
	name := strings.ToLower(strings.TrimPrefix(e.t.Name(), "Test"))
	name = regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(name, "-")
	namespace, err := e.Client.CoreV1().Namespaces().Create(e.t.Context(), &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{GenerateName: namespacePrefix + name[:min(len(name), 24)] + "-"},
	}, metav1.CreateOptions{})
	require.NoError(e.t, err)
	e.t.Cleanup(func() {
		// The test may have deleted it already.
		_ = e.Client.CoreV1().Namespaces().Delete(context.Background(), namespace.Name, metav1.DeleteOptions{})
	})
	return namespace.Name
}

// WriteFile writes a file under Home, with its parent directories, and returns its full path.
func (e *Env) WriteFile(name, content string) string {
	e.t.Helper()
	path := filepath.Join(e.Home, name)
	require.NoError(e.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(e.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// EncryptFile writes a file under Home that the real sops has encrypted for Home's age key, which it makes if need be.
// It returns the variables with which a command can decrypt it.
func (e *Env) EncryptFile(name, content string, flags ...string) (variables []string) {
	e.t.Helper()
	key := filepath.Join(e.Home, "age.key")
	if _, err := os.Stat(key); err != nil {
		e.Command(e.Tool("age-keygen"), "-o", key).OK()
	}
	recipient := strings.TrimSpace(e.Command(e.Tool("age-keygen"), "-y", key).OK().Stdout)
	e.Command(
		e.Tool("sops"),
		slices.Concat([]string{"encrypt", "--in-place", "--age", recipient}, flags,
			[]string{e.WriteFile(name, content)})...).OK()
	return []string{"SOPS_AGE_KEY_FILE=" + key, e.PathWith("sops")}
}

// PathWith returns the variable PATH with the folders of some tools at its start.
func (e *Env) PathWith(tools ...string) string {
	e.t.Helper()
	path := os.Getenv("PATH")
	for _, tool := range tools {
		path = filepath.Dir(e.Tool(tool)) + string(os.PathListSeparator) + path
	}
	return "PATH=" + path
}

// Path returns the full path of a file in the checkout, given from its root.
func (e *Env) Path(name string) string {
	e.t.Helper()
	return filepath.Join(e.must(e.cluster.root()), name)
}

// CrashAPIServer kills the API server, and returns without waiting for it. Only a test that is not
// parallel may call it; the test ends when the server is back.
func (e *Env) CrashAPIServer() {
	e.t.Helper()
	e.must(e.cluster.hack("cluster", "crash-api"))
	e.t.Cleanup(e.WaitForAPIServer)
}

// WaitForAPIServer waits until the API server calls itself ready.
func (e *Env) WaitForAPIServer() {
	e.t.Helper()
	e.Eventually("the API server is ready", func() bool {
		return e.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(context.Background()).Error() == nil
	})
}

// Eventually waits until a condition holds, and fails the test if it never does.
func (e *Env) Eventually(what string, holds func() bool) {
	e.t.Helper()
	err := wait.PollUntilContextTimeout(context.Background(), 100*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return holds(), nil })
	require.NoError(e.t, err, "waiting until %s", what)
}

func (e *Env) must(value string, err error) string {
	e.t.Helper()
	require.NoError(e.t, err)
	return value
}
