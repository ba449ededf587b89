package spec

import "github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"

// The identity of the file format.
const (
	APIVersion = "bootstrap/v1"
	Kind       = "Bootstrap"
)

// located is where a struct was read from. Only the plugin's own packages can get at it.
type located = yamlfile.Located

// Bootstrap is a whole cluster's setup. Any text in it may hold ${var.NAME},
// and any text in a step ${step.STEP.OUTPUT}. A program that builds one may
// leave APIVersion and Kind empty.
type Bootstrap struct {
	APIVersion      string              `json:"apiVersion" help:"bootstrap/v1"`
	Kind            string              `json:"kind" help:"Bootstrap"`
	Name            string              `json:"name" help:"Names the record of what the file owns; a DNS label"`
	Namespace       string              `json:"namespace,omitempty" default:"default" help:"Namespace of the release, manifests and terraform steps that name none"`
	RecordNamespace string              `json:"recordNamespace,omitempty" default:"kube-system" help:"Namespace that holds the record"`
	HelmVersion     int                 `json:"helmVersion,omitempty" help:"The Helm that renders the release steps that name none: 3 or 4"`
	Vars            map[string]Variable `json:"vars,omitempty" help:"Variables, by name"`
	RequireCluster  *RequireCluster     `json:"requireCluster,omitempty" help:"Refuse to run on any other cluster"`
	Steps           []Step              `json:"steps" help:"What to install"`

	// Dir is what relative paths are relative to. Empty means the working directory.
	Dir string `json:"-"`

	located
}

// Variable is a value that differs between runs. It is read only when a step needs it.
type Variable struct {
	Default     any      `json:"default,omitempty" help:"The value when nothing else gives one. Text from elsewhere is read as the same type"`
	Env         string   `json:"env,omitempty" help:"Take the value from this environment variable"`
	File        string   `json:"file,omitempty" path:"true" help:"Take the value from this file"`
	Command     []string `json:"command,omitempty" help:"Take the value from what this program and its arguments print; no shell is involved"`
	Sensitive   bool     `json:"sensitive,omitempty" help:"Keep the value out of all output"`
	Description string   `json:"description,omitempty" help:"Shown when the value is missing"`

	located
}

// RequireCluster says how to recognise the right cluster. All that is given must match.
type RequireCluster struct {
	Context string `json:"context,omitempty" help:"Name of the kubeconfig context"`
	Server  string `json:"server,omitempty" help:"URL of the API server"`
	UID     string `json:"uid,omitempty" help:"UID of the kube-system namespace"`
}
