package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// connection holds the flags that choose a cluster and a namespace.
type connection struct {
	flags          *genericclioptions.ConfigFlags
	waitForCluster spec.Duration
	verbosity      verbosity
	// qps and burst are Helm's limits on requests. A qps of 0 is the plugin's own limit.
	qps   float32
	burst int
	// maybeGiven is, under Helm, the context's namespace when Helm has passed on no other.
	// The user has then either named it with -n, or left -n out.
	maybeGiven string
	// noPrompts keeps a credential plugin away from the terminal.
	noPrompts bool
}

func newConnection() *connection {
	flags := genericclioptions.NewConfigFlags(true)
	flags.CacheDir = nil // Discovery is cached in memory only.
	return &connection{flags: flags}
}

func (c *connection) addFlags(flags *pflag.FlagSet) {
	c.flags.AddFlags(flags)
	c.verbosity.addFlags(flags)
	flags.Var(&c.waitForCluster, "wait-for-cluster", "Wait this long for a cluster that is still starting")
	flags.Lookup("wait-for-cluster").NoOptDefVal = "5m"
}

// givenNamespace returns the namespace that the user named, or "".
func (c *connection) givenNamespace() string { return *c.flags.Namespace }

// give counts a namespace as named with -n.
func (c *connection) give(namespace string) { *c.flags.Namespace = namespace }

// namespace returns the given namespace, else the context's. Faults in the kubeconfig are for connect to report.
func (c *connection) namespace() string {
	fromContext, _, _ := c.flags.ToRawKubeConfigLoader().Namespace()
	return cmp.Or(c.givenNamespace(), fromContext, metav1.NamespaceDefault)
}

// contextName returns the context in use, which is "" inside a pod.
func (c *connection) contextName() string {
	config, _ := c.flags.ToRawKubeConfigLoader().RawConfig()
	return cmp.Or(*c.flags.Context, config.CurrentContext)
}

// useContext chooses a context, unless the user has chosen another. The kubeconfig must not have been read yet.
func (c *connection) useContext(name string) error {
	if given := *c.flags.Context; given != "" && given != name {
		return fmt.Errorf("and the context %q was asked for", given)
	}
	if *c.flags.ClusterName != "" {
		return errors.New("and --cluster would take it elsewhere")
	}
	*c.flags.Context = name
	return nil
}

// configure returns the chosen cluster without contacting it.
func (c *connection) configure() (*kube.Cluster, error) {
	kubeconfig, err := c.flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	name := c.contextName()
	if name != "" && kubeconfig.Contexts[name] == nil {
		known := strings.Join(slices.Sorted(maps.Keys(kubeconfig.Contexts)), ", ")
		return nil, fmt.Errorf("context %q does not exist; the kubeconfig has: %s", name, cmp.Or(known, "none"))
	}
	config, err := c.flags.ToRESTConfig()
	// With nothing configured, client-go falls back on a port of this machine.
	if clientcmd.IsEmptyConfig(err) ||
		(err == nil && name == "" && *c.flags.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server) {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or use --kubeconfig or --context")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if c.noPrompts && config.ExecProvider != nil {
		config.ExecProvider.StdinUnavailable = true
	}
	if c.qps > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(c.qps, max(c.burst, 1))
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport.NewDebuggingRoundTripper(next, transport.DebugByContext)
	})
	cluster, err := kube.New(name, config)
	if err == nil {
		cluster.Kubeconfig = *c.flags.KubeConfig
	}
	return cluster, err
}

// connect returns the chosen cluster once it has answered.
func (c *connection) connect(ctx context.Context) (*kube.Cluster, error) {
	cluster, err := c.configure()
	if err != nil {
		return nil, err
	}
	return cluster, cluster.Reach(ctx, time.Duration(c.waitForCluster))
}

// setup returns the part of a run's Setup that reaches the cluster.
func (c *connection) setup() workflow.Setup {
	return workflow.Setup{
		UseContext: c.useContext,
		Connect: func(ctx context.Context) (string, *kube.Cluster, error) {
			cluster, err := c.connect(ctx)
			return c.contextName(), cluster, err
		},
	}
}

// clone returns a connection with the same flags, which can choose another context.
func (c *connection) clone() *connection {
	other := *c
	other.flags = genericclioptions.NewConfigFlags(true)
	// The other fields hold a kubeconfig that has been read, and its locks.
	for declared, field := range reflect.ValueOf(c.flags).Elem().Fields() {
		if declared.IsExported() {
			reflect.ValueOf(other.flags).Elem().FieldByIndex(declared.Index).Set(field)
		}
	}
	other.flags.Context = new(*c.flags.Context)
	return &other
}
