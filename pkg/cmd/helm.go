package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
)

// helmMarker is the first argument in plugin.yaml. Helm's variables cannot say who the caller is:
// a shell may have them, and so has every program that another of Helm's plugins runs.
const helmMarker = "__helm"

// helmFlag is a flag that Helm takes for itself, and passes on as a variable.
type helmFlag struct {
	name, variable string
	// kubectl is the flag that means the same, if there is one.
	kubectl string
}

func helmFlags() []helmFlag {
	return []helmFlag{
		{"kube-context", "HELM_KUBECONTEXT", "context"},
		{"kube-apiserver", "HELM_KUBEAPISERVER", "server"},
		{"kube-token", "HELM_KUBETOKEN", "token"},
		{"kube-ca-file", "HELM_KUBECAFILE", "certificate-authority"},
		{"kube-as-user", "HELM_KUBEASUSER", "as"},
		{"kube-as-group", "HELM_KUBEASGROUPS", "as-group"},
		{"kube-tls-server-name", "HELM_KUBETLS_SERVER_NAME", "tls-server-name"},
		{"kube-insecure-skip-tls-verify", "HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "insecure-skip-tls-verify"},
		{"debug", "HELM_DEBUG", ""},
		{"qps", "HELM_QPS", ""},
		{"burst-limit", "HELM_BURST_LIMIT", ""},
	}
}

// adoptHelm takes over what Helm has removed from args.
func (a *app) adoptHelm(root *cobra.Command, args []string) error {
	flags := root.PersistentFlags()
	// Helm has looked up the context's namespace without knowing kubectl's flags.
	asHelm, asHelmFlags := newConnection(), pflag.NewFlagSet("", pflag.ContinueOnError)
	asHelm.addFlags(asHelmFlags)
	if err := cmp.Or(asHelm.addHelmFlags(asHelmFlags), a.connection.addHelmFlags(flags)); err != nil {
		return err
	}

	namespace := cmp.Or(os.Getenv("HELM_NAMESPACE"), metav1.NamespaceDefault)
	if namespace == asHelm.namespace() {
		a.connection.maybeGiven = namespace
	} else {
		a.connection.give(namespace)
		root.PersistentPreRunE = func(*cobra.Command, []string) error {
			if flags.Changed("namespace") {
				return nil
			}
			return checkJoinedFlags(args, namespace)
		}
	}
	// Terraform's Helm provider, and convert after it, would take the variable for the user's choice.
	return errors.Join(os.Unsetenv("HELM_NAMESPACE"), adoptHelmCache())
}

// addHelmFlags gives the connection flags Helm's names, and their values from Helm's variables.
func (c *connection) addHelmFlags(flags *pflag.FlagSet) error {
	flags.BoolVar(&c.verbosity.debug, "debug", false, "Print a line for each request to the cluster, as -v 6 does")
	flags.Float32Var(&c.qps, "qps", 0, "Send at most this many requests a second")
	flags.IntVar(&c.burst, "burst-limit", 100, "How many requests may go at once before --qps holds")
	for _, helm := range helmFlags() {
		if same := flags.Lookup(helm.kubectl); same != nil {
			flags.VarPF(same.Value, helm.name, "", same.Usage).NoOptDefVal = same.NoOptDefVal
			same.Hidden = true
		}
		value := flags.Lookup(helm.name).Value
		text := os.Getenv(helm.variable)
		if text == "" {
			continue
		}
		set := value.Set
		if list, ok := value.(pflag.SliceValue); ok {
			set = func(text string) error { return list.Replace(strings.Split(text, ",")) }
		}
		if err := set(text); err != nil {
			return fmt.Errorf("%s: %w", helm.variable, err)
		}
	}
	return nil
}

// adoptHelmCache moves the plugin's cache to where --repository-cache has moved Helm's.
func adoptHelmCache() error {
	dir := os.Getenv("HELM_REPOSITORY_CACHE")
	if dir == "" || dir == filepath.Join(os.Getenv("HELM_CACHE_HOME"), "repository") ||
		os.Getenv(cache.DirVariable) != "" {
		return nil
	}
	return os.Setenv(cache.DirVariable, filepath.Join(dir, "kubectl-bootstrap"))
}

// whileHelmRuns returns a context that ends with Helm. Helm dies of a signal without passing it on,
// and a job that has been cancelled must not go on writing.
func whileHelmRuns(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	helm := os.Getppid()
	// No portable event says that a parent has gone.
	go wait.UntilWithContext(ctx, func(context.Context) {
		if os.Getppid() != helm {
			cancel(errors.New("interrupted"))
		}
	}, 200*time.Millisecond)
	return ctx, func() { cancel(nil) }
}
