package main

import (
	"strings"

	"sigs.k8s.io/yaml"
)

// helmPlugin is plugin.yaml in its oldest form, the only one that every Helm 3 and Helm 4 loads.
type helmPlugin struct {
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	Usage       string            `json:"usage"`
	Description string            `json:"description"`
	Command     string            `json:"command"`
	Hooks       map[string]string `json:"hooks,omitempty"`
}

// helmManifest is the plugin.yaml of an archive, which has the program beside it.
func (p plugin) helmManifest(version string) (string, error) { return p.helmYAML(version, nil) }

// helmSourceManifest is the plugin.yaml of a clone, whose hooks build the program.
func (p plugin) helmSourceManifest() (string, error) {
	const build = `sh "$HELM_PLUGIN_DIR/hack/helm-hook"`
	text, err := p.helmYAML("0.0.0+source", map[string]string{"install": build, "update": build})
	return generatedNotice + text, err
}

func (p plugin) helmYAML(version string, hooks map[string]string) (string, error) {
	data, err := yaml.Marshal(helmPlugin{
		Name:        p.Name,
		Version:     strings.TrimPrefix(version, "v"),
		Usage:       p.ShortDescription,
		Description: p.Description,
		// The argument tells the program that Helm is its caller.
		Command: "$HELM_PLUGIN_DIR/kubectl-" + p.Name + " __helm",
		Hooks:   hooks,
	})
	return string(data), err
}
