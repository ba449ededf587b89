package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// The contenders' names.
const (
	byPlugin   = "kubectl-bootstrap"
	byKubectl  = "the same through kubectl"
	byLimit    = "the limit"
	byHelm3    = "Helm 3"
	byHelm4    = "Helm 4"
	byHelmfile = "helmfile"
	byTofu     = "OpenTofu"
	byGetAll   = "kubectl get all"

	byKubectlAlone = "kubectl"
	byKustomize    = "kubectl kustomize"
)

// workload is some releases of the chart, in five chains of dependencies.
type workload struct {
	releases int
	// repository is the URL that the chart comes from, or "" for its folder.
	repository string
}

// release names the release that it needs, if there is one.
type release struct{ name, needs string }

func (w workload) chains() [][]release {
	chains := make([][]release, min(w.releases, 5))
	for i := range w.releases {
		next := release{name: fmt.Sprintf("app%d", i)}
		if i >= len(chains) {
			next.needs = fmt.Sprintf("app%d", i-len(chains))
		}
		chains[i%len(chains)] = append(chains[i%len(chains)], next)
	}
	return chains
}

// each writes a text for every release: item with its name, then after with that of the one it needs.
func (w workload) each(item, after, end string) string {
	var text strings.Builder
	for _, chain := range w.chains() {
		for _, r := range chain {
			text.WriteString(strings.ReplaceAll(item, "NAME", r.name))
			if r.needs != "" {
				text.WriteString(strings.ReplaceAll(after, "NAME", r.needs))
			}
			text.WriteString(end)
		}
	}
	return text.String()
}

// chart returns what to call the chart beside the repository's URL.
func (w workload) chart(s *site) string {
	if w.repository != "" {
		return chartName
	}
	return s.chart
}

// contender is a way to install a workload and wait for it.
type contender struct {
	name string
	// prepare does what is not timed, and returns the command that is.
	prepare func(context.Context, *site, workload) ([]string, error)
	// once says that the command cannot be run again.
	once bool
}

func limit() contender {
	return contender{name: byLimit, once: true, prepare: func(_ context.Context, s *site, w workload) ([]string, error) {
		command := []string{s.tools["limit"], s.namespace, filepath.Join(s.chart, "templates/objects.yaml")}
		for _, chain := range w.chains() {
			var names []string
			for _, r := range chain {
				names = append(names, r.name)
			}
			command = append(command, strings.Join(names, ","))
		}
		return command, nil
	}}
}

func pluginRelease() contender {
	return contender{name: byPlugin, prepare: func(_ context.Context, s *site, _ workload) ([]string, error) {
		return []string{s.tools["plugin"], "release", "install", "app0", s.chart, "-n", s.namespace}, nil
	}}
}

func helm(name, tool string) contender {
	return contender{name: name, prepare: func(_ context.Context, s *site, _ workload) ([]string, error) {
		return []string{s.tools[tool], "upgrade", "--install", "app0", s.chart, "-n", s.namespace, "--wait"}, nil
	}}
}

func pluginFile() contender {
	return contender{name: byPlugin, prepare: func(_ context.Context, s *site, w workload) ([]string, error) {
		steps := "steps:\n" +
			w.each(
				fmt.Sprintf("  - name: NAME\n    release: {repository: %q, chart: %q, version: %s}\n", w.repository, w.chart(s),
					chartVersion),
				"    dependsOn: [NAME]\n",
				"",
			)
		return []string{s.tools["plugin"], "apply", "-f", "bootstrap.yaml"}, s.writeSteps("bootstrap.yaml", steps)
	}}
}

func helmfile() contender {
	return contender{name: byHelmfile, prepare: func(_ context.Context, s *site, w workload) ([]string, error) {
		var repositories, chart string
		if w.repository != "" {
			repositories, chart = fmt.Sprintf("repositories: [{name: bench, url: %q}]\n", w.repository), "bench/"+chartName
		}
		file := repositories + "helmDefaults: {wait: true, createNamespace: false}\nreleases:\n" +
			w.each(
				fmt.Sprintf("  - name: NAME\n    namespace: %s\n    chart: %q\n    version: %s\n", s.namespace,
					cmp.Or(chart, s.chart), chartVersion),
				"    needs: [NAME]\n",
				"",
			)
		return []string{s.tools["helmfile"], "--helm-binary", s.tools["helm3"], "sync"}, s.write("helmfile.yaml", file)
	}}
}

func tofu() contender {
	const provider = `terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm" }
  }
}
provider "helm" {
  kubernetes = { config_path = %q }
}
`
	return contender{name: byTofu, prepare: func(ctx context.Context, s *site, w workload) ([]string, error) {
		resource := fmt.Sprintf(
			"resource \"helm_release\" \"NAME\" {\n  name = \"NAME\"\n  namespace = %q\n  chart = %q\n  version = %q\n",
			s.namespace,
			w.chart(s),
			chartVersion,
		)
		if w.repository != "" {
			resource += fmt.Sprintf("  repository = %q\n", w.repository)
		}
		err := s.write("main.tf",
			fmt.Sprintf(provider, s.kubeconfig)+w.each(resource, "  depends_on = [helm_release.NAME]\n", "}\n"))
		if err == nil {
			_, err = s.run(ctx, s.tools["tofu"], "init", "-plugin-dir", s.tools["provider-helm"])
		}
		return []string{s.tools["tofu"], "apply", "-auto-approve"}, err
	}}
}
