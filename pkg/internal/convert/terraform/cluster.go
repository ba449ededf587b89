package terraform

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty-funcs/filesystem"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Cluster is where the provider blocks point. Empty fields leave the choice to the user's kubeconfig.
type Cluster struct {
	Kubeconfig, Context string
	// Unresolved, if set, says why the cluster is not known although the files mean a certain one.
	Unresolved string
}

// chooseCluster looks only at the providers that converted blocks use. A file that is kept gets no secret from them.
func (t *translation) chooseCluster(dir string, withSecrets bool) (Cluster, error) {
	for _, provider := range t.Providers {
		for name, argument := range provider.Arguments {
			if withSecrets {
				argument.Value, _ = t.secrets.Actual(argument.Value)
				provider.Arguments[name] = argument
			}
		}
	}
	var clusters []Cluster
	byName := map[string]Cluster{}
	for _, instance := range t.Instances {
		for _, name := range providersOf(instance) {
			isDeclared := slices.ContainsFunc(t.Providers, func(provider *eval.Instance) bool {
				return provider.Block.Labels[0] == name
			})
			if !isDeclared {
				continue
			}
			// Beside an alias, the default provider may have no block.
			cluster := clusterOf(cmp.Or(instance.Provider(name), &eval.Instance{}), dir)
			if other, seen := byName[name]; seen && other != cluster {
				return Cluster{}, fmt.Errorf(
					"%s: the providers point at several clusters, and a bootstrap file is for one: convert each cluster's files apart",
					module.Position(instance.Block.DefRange),
				)
			}
			if byName[name] = cluster; !slices.Contains(clusters, cluster) {
				clusters = append(clusters, cluster)
			}
		}
	}
	switch len(clusters) {
	case 0:
		return clusterOf(&eval.Instance{}, dir), nil
	case 1:
		return clusters[0], nil
	default:
		return Cluster{
			Unresolved: cmp.Or(clusters[0].Unresolved, clusters[1].Unresolved, "the providers point at different clusters"),
		}, nil
	}
}

// providerWarnings names the Helm provider's settings that the environment has to stand in for.
func providerWarnings(providers []*eval.Instance) (warnings []string) {
	for _, provider := range providers {
		for name, remedy := range map[string]string{
			"helm_driver": "set HELM_DRIVER", "repository_config_path": "set HELM_REPOSITORY_CONFIG",
			"registry_config_path": "set HELM_REGISTRY_CONFIG",
			"registry":             "use helm registry login", "registries": "use helm registry login",
		} {
			if argument, ok := provider.Arguments[name]; ok && provider.Block.Labels[0] == "helm" {
				warnings = append(warnings,
					fmt.Sprintf("%s: the provider's %s is not carried over: %s", module.Position(argument.Range), name, remedy))
			}
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func providersOf(instance *eval.Instance) []string {
	if instance.Block.Type == "module" {
		return []string{"kubernetes", "kubectl", "kustomization"}
	}
	name, _, _ := strings.Cut(instance.Block.Labels[0], "_")
	return []string{name}
}

func clusterOf(provider *eval.Instance, dir string) Cluster {
	settings := map[string]cty.Value{}
	for name, argument := range provider.Arguments {
		settings[name] = argument.Value
	}
	if nested, ok := settings["kubernetes"]; ok {
		if items := itemsOf(nested); len(items) == 1 && isObject(items[0]) {
			settings = items[0].AsValueMap()
		} else {
			settings = map[string]cty.Value{"host": cty.DynamicVal}
		}
	}

	var cluster Cluster
	text := func(names ...string) string {
		for _, name := range names {
			switch value := settings[name]; {
			case value.IsNull():
			case value.IsKnown() && value.Type() == cty.String:
				return value.AsString()
			default:
				cluster.Unresolved = fmt.Sprintf("%s: the provider's %s cannot be followed",
					module.Position(provider.Block.DefRange), name)
			}
		}
		return ""
	}
	if paths := itemsOf(settings["config_paths"]); len(paths) == 1 {
		settings["config_paths"] = paths[0]
	}
	cluster.Context = cmp.Or(text("config_context", "context"), os.Getenv("KUBE_CTX"))
	if path := cmp.Or(text("config_path", "config_paths", "kubeconfig_path"), os.Getenv("KUBE_CONFIG_PATH")); path != "" {
		if expanded, err := filesystem.PathExpandFunc.Call([]cty.Value{cty.StringVal(path)}); err == nil {
			path = expanded.AsString()
		}
		if cluster.Kubeconfig = path; !filepath.IsAbs(path) {
			cluster.Kubeconfig = filepath.Join(dir, path)
		}
	}
	if other := cmp.Or(text("host"), text("config_context_cluster"), text("kubeconfig_raw")); other != "" {
		cluster.Unresolved = fmt.Sprintf("%s: the provider names its cluster by other means than a context",
			module.Position(provider.Block.DefRange))
	} else if os.Getenv("KUBE_HOST") != "" {
		cluster.Unresolved = "KUBE_HOST names the providers' cluster by other means than a context"
	}
	return cluster
}
