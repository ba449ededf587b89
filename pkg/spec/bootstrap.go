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
	APIVersion      string                 `json:"apiVersion" help:"bootstrap/v1"`
	Kind            string                 `json:"kind" help:"Bootstrap"`
	Name            string                 `json:"name" help:"Names the record of what the file owns; a DNS label"`
	Namespace       string                 `json:"namespace,omitempty" default:"default" help:"Namespace of the release, manifests and terraform steps that name none"`
	RecordNamespace string                 `json:"recordNamespace,omitempty" default:"kube-system" help:"Namespace that holds the record"`
	HelmVersion     int                    `json:"helmVersion,omitempty" help:"The Helm that renders the release steps that name none: 3 or 4"`
	Vars            map[string]Variable    `json:"vars,omitempty" help:"Variables, by name"`
	Environments    map[string]Environment `json:"environments,omitempty" help:"The environments, by name. A run picks one with -e"`
	Repositories    map[string]Repository  `json:"repositories,omitempty" help:"Chart repositories and registries, by name, for chart: NAME/CHART"`
	ImageMirrors    map[string]string      `json:"imageMirrors,omitempty" help:"Rewrites images: from the start of a full name, such as docker.io, to what takes its place"`
	ExtraImages     []string               `json:"extraImages,omitempty" help:"Images that no object names, for the images command and for bundles"`
	Include         []Include              `json:"include,omitempty" help:"Further files, whose steps join this one's"`
	RequireCluster  *RequireCluster        `json:"requireCluster,omitempty" help:"Refuse to run on any other cluster"`
	Steps           []Step                 `json:"steps" help:"What to install"`
	Defaults        *Step                  `json:"defaults,omitempty" help:"Fields for every step, and under a kind's key for every step of that kind. A step's own field wins, and maps merge"`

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
	Expr        string   `json:"expr,omitempty" expr:"true" help:"Take the value from this HCL expression, over var, environment, each, self and step"`
	Sensitive   bool     `json:"sensitive,omitempty" help:"Keep the value out of all output"`
	Description string   `json:"description,omitempty" help:"Shown when the value is missing"`

	located
}

// Environment is one of the clusters that a file is for, with the values that differ there.
type Environment struct {
	Context        string            `json:"context,omitempty" help:"The kubeconfig context to use; any other is refused"`
	RequireCluster *RequireCluster   `json:"requireCluster,omitempty" help:"Refuse to run on any other cluster"`
	Name           string            `json:"name,omitempty" help:"Names the record in place of the file's name, for environments that share a cluster"`
	Labels         map[string]string `json:"labels,omitempty" help:"Facts about the environment, as ${environment.labels.KEY}"`
	Wave           int               `json:"wave,omitempty" help:"Its place in the order of a rollout, as ${environment.wave}"`
	VarFiles       []VarFile         `json:"varFiles,omitempty" help:"Files of variables, merged over their defaults in order. SOPS may have encrypted them"`
	Vars           map[string]any    `json:"vars,omitempty" help:"Values of variables, merged last. Maps merge, and lists replace"`

	located
}

// VarFile is a YAML or JSON file of an environment's variables. In a file, a plain text stands for the File.
type VarFile struct {
	File     string `json:"file" short:"true" help:"Its path"`
	Optional bool   `json:"optional,omitempty" help:"Go on if it does not exist"`
	Into     string `json:"into,omitempty" help:"The variable that takes its whole content. Without it, each top-level key is a variable"`
}

// Include names further bootstrap files. In a file, a plain text stands for the Path.
type Include struct {
	Path string         `json:"path" short:"true" help:"A file, or a pattern with *, ** or ?"`
	Name string         `json:"name,omitempty" help:"Goes before the names of its steps, as in NAME-STEP, so that a file can be included again"`
	When string         `json:"when,omitempty" expr:"true" help:"An HCL expression. While it is false, its steps are not in the file"`
	Vars map[string]any `json:"vars,omitempty" help:"Values for variables that it declares or inherits"`

	located
}

// Repository is a chart repository or a registry. In a file, a plain text stands for the URL.
type Repository struct {
	URL                   string `json:"url" short:"true" path:"true" help:"Its URL, an oci:// prefix, or a folder"`
	Username              string `json:"username,omitempty" help:"User name"`
	Password              string `json:"password,omitempty" help:"Password"`
	CAFile                string `json:"caFile,omitempty" path:"true" help:"Authority that signed its certificate"`
	CertFile              string `json:"certFile,omitempty" path:"true" help:"Client certificate"`
	KeyFile               string `json:"keyFile,omitempty" path:"true" help:"Client key"`
	InsecureSkipTLSVerify bool   `json:"insecureSkipTLSVerify,omitempty" help:"Do not check its certificate"`
	PlainHTTP             bool   `json:"plainHTTP,omitempty" help:"Talk to a registry without TLS"`
	PassCredentials       bool   `json:"passCredentials,omitempty" help:"Send the credentials to every host that it names"`

	located
}

// RequireCluster says how to recognise the right cluster. All that is given must match.
type RequireCluster struct {
	Context string `json:"context,omitempty" help:"Name of the kubeconfig context"`
	Server  string `json:"server,omitempty" help:"URL of the API server"`
	UID     string `json:"uid,omitempty" help:"UID of the kube-system namespace"`
}
