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

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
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

// namedFile returns the file that -f names or that the folder has, or an empty one.
func namedFile(cmd *cobra.Command) *spec.Bootstrap {
	path, _ := cmd.Flags().GetString("filename")
	file, _ := readBootstrapFile(progress.Muted(cmd.Context()), cmp.Or(path, "."), strings.NewReader(""))
	return cmp.Or(file, &spec.Bootstrap{})
}

func environmentNames(_ context.Context, cmd *cobra.Command) []string {
	return slices.Sorted(maps.Keys(namedFile(cmd).Environments))
}

func variableNames(_ context.Context, cmd *cobra.Command) (assignments []string) {
	if cmd.Flags().Lookup("filename") == nil {
		return nil // They are Terraform's.
	}
	for name := range namedFile(cmd).Vars {
		assignments = append(assignments, name+"=")
	}
	return assignments
}

// loadedFiles returns the file as each environment has it, or the one that -e names. No variable's command runs.
func loadedFiles(ctx context.Context, cmd *cobra.Command) (files []*load.File) {
	file := namedFile(cmd)
	environments := slices.Collect(maps.Keys(file.Environments))
	if named, _ := cmd.Flags().GetString("environment"); named != "" || len(environments) == 0 {
		environments = []string{named}
	}
	for _, name := range environments {
		options := load.Options{Environment: name, Lenient: true}
		if loaded, err := load.Open(progress.Muted(ctx), file, options, &redact.Redactor{}); err == nil {
			files = append(files, loaded)
		}
	}
	return files
}

func stepNames(ctx context.Context, cmd *cobra.Command) (names []string) {
	for _, file := range loadedFiles(ctx, cmd) {
		names = append(names, file.Names()...)
	}
	return names
}

func stepLabels(ctx context.Context, cmd *cobra.Command) (labels []string) {
	for _, file := range loadedFiles(ctx, cmd) {
		for _, step := range file.Steps {
			for key, value := range step.Labels {
				labels = append(labels, key+"="+value)
			}
		}
	}
	return slices.DeleteFunc(labels, func(label string) bool { return strings.Contains(label, reference.UnknownPrefix) })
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
	case "plan":
		return []string{"json", "yaml", "markdown"}
	case "images":
		return []string{"json", "yaml", "wide"}
	case "status":
		return []string{"json", "yaml", "wide", "name"}
	default:
		return []string{"json", "yaml"}
	}
}
