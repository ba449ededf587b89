package cmd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/migrate"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (a *app) contextNames(context.Context, *cobra.Command) []string {
	kubeconfig, _ := a.connection.flags.ToRawKubeConfigLoader().RawConfig()
	return slices.Collect(maps.Keys(kubeconfig.Contexts))
}

// quietCluster returns the cluster if it answers without waiting or prompting, and else nil.
func (a *app) quietCluster(ctx context.Context) *kube.Cluster {
	a.connection.waitForCluster, a.connection.noPrompts = 0, true
	cluster, err := a.connection.connect(ctx)
	if err != nil {
		return nil
	}
	return cluster
}

func (a *app) namespaceNames(ctx context.Context, _ *cobra.Command) (names []string) {
	cluster := a.quietCluster(ctx)
	if cluster == nil {
		return nil
	}
	list, err := cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).
		List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names
}

// componentNames lists the installed components of the kind that cmd is about, where it would look for them.
func (a *app) componentNames(ctx context.Context, cmd *cobra.Command) []string {
	cluster := a.quietCluster(ctx)
	if cluster == nil {
		return nil
	}
	for cmd.Parent() != cmd.Root() {
		cmd = cmd.Parent()
	}
	kind := steps.KindNamed(cmd.Name())
	found, _ := kind.Find(ctx, cluster,
		cmp.Or(a.connection.givenNamespace(), kind.DefaultNamespace(), a.connection.namespace()))
	return namesOf(found)
}

func (a *app) helm2ReleaseNames(ctx context.Context, cmd *cobra.Command) (names []string) {
	cluster := a.quietCluster(ctx)
	if cluster == nil {
		return nil
	}
	named, _ := cmd.Flags().GetString("tiller-namespace")
	releases, _ := migrate.Find(ctx, cluster, cmp.Or(named, a.connection.givenNamespace(), metav1.NamespaceSystem), nil)
	for _, release := range releases {
		names = append(names, release.Name)
	}
	return names
}

// stepNames reads the file that -f names. It evaluates nothing, so no variable's command runs.
func stepNames(_ context.Context, cmd *cobra.Command) []string {
	path, _ := cmd.Flags().GetString("filename")
	file, err := readBootstrapFile(path, strings.NewReader(""))
	if err != nil {
		return nil
	}
	return namesOf(file.Steps)
}

func namesOf(steps []spec.Step) (names []string) {
	for _, step := range steps {
		names = append(names, step.Name)
	}
	return names
}

func outputFormats(_ context.Context, cmd *cobra.Command) []string {
	switch cmd.Name() {
	case "output":
		return []string{"json"}
	case "status":
		return []string{"json", "yaml", "wide", "name"}
	default:
		return []string{"json", "yaml"}
	}
}
