package spec

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// maxReleaseName is Helm's limit, which leaves charts room for suffixes.
const maxReleaseName = 53

// Release is a Helm release. Its settings and defaults are those of Terraform's helm_release.
type Release struct {
	Name      string `json:"name,omitempty" flag:"-" help:"The release's name, if not the step's"`
	Namespace string `json:"namespace,omitempty" flag:"-" help:"The release's namespace"`
	Chart     string `json:"chart,omitempty" flag:"-" help:"A name in the repository, REPO/NAME, a folder, an archive, an archive's URL or an oci:// reference"`
	Git       *Git   `json:"git,omitempty" flag:"-" help:"The chart's place in a git repository, in place of chart"`

	Repository       string `json:"repository,omitempty" flag:"repository,repo" group:"Chart" help:"URL of the chart's repository or registry, a folder, or the name of a configured repository"`
	Version          string `json:"version,omitempty" group:"Chart" help:"The chart's version, or a constraint such as ^1.2. Without it, the newest"`
	Devel            bool   `json:"devel,omitempty" group:"Chart" help:"Let the newest version be a pre-release"`
	DependencyUpdate bool   `json:"dependencyUpdate,omitempty" group:"Chart" help:"Download the chart's dependencies that are missing, or are there in the wrong version"`
	Verify           bool   `json:"verify,omitempty" group:"Chart" help:"Verify the chart's signature"`
	Keyring          string `json:"keyring,omitempty" group:"Chart" path:"true" help:"Public keys to verify with, if not ~/.gnupg/pubring.gpg"`
	HelmVersion      int    `json:"helmVersion,omitempty" group:"Chart" help:"The Helm that renders the chart: 3 or 4. Without it, the one that rendered the release last, and 3 for a new release"`
	Lint             bool   `json:"lint,omitempty" group:"Chart" help:"Refuse a chart in which helm lint finds errors"`

	RepositoryUsername              string `json:"repositoryUsername,omitempty" flag:"repository-username,username" group:"Repository" help:"User name for the repository"`
	RepositoryPassword              string `json:"repositoryPassword,omitempty" flag:"repository-password,password" group:"Repository" help:"Password for the repository"`
	RepositoryCAFile                string `json:"repositoryCAFile,omitempty" flag:"repository-ca-file,ca-file" group:"Repository" path:"true" help:"Authority that signed the repository's certificate"`
	RepositoryCertFile              string `json:"repositoryCertFile,omitempty" flag:"repository-cert-file,cert-file" group:"Repository" path:"true" help:"Client certificate for the repository"`
	RepositoryKeyFile               string `json:"repositoryKeyFile,omitempty" flag:"repository-key-file,key-file" group:"Repository" path:"true" help:"Client key for the repository"`
	RepositoryInsecureSkipTLSVerify bool   `json:"repositoryInsecureSkipTLSVerify,omitempty" group:"Repository" help:"Do not check the repository's certificate"`
	PlainHTTP                       bool   `json:"plainHTTP,omitempty" group:"Repository" help:"Talk to an OCI registry without TLS"`
	PassCredentials                 bool   `json:"passCredentials,omitempty" group:"Repository" help:"Send the credentials to every host that the repository names"`

	ValuesFiles          []string       `json:"valuesFiles,omitempty" flag:"-" path:"true" help:"Files or URLs with values; later ones win"`
	ValuesFrom           []ValuesSource `json:"valuesFrom,omitempty" flag:"-" help:"Further layers of values, merged over the files in order"`
	Values               map[string]any `json:"values,omitempty" flag:"-" help:"Values, merged next"`
	Set                  []Value        `json:"set,omitempty" flag:"-" help:"Single values, merged next"`
	SetList              []ListValue    `json:"setList,omitempty" flag:"-" help:"Lists, merged next"`
	SetSensitive         []Value        `json:"setSensitive,omitempty" flag:"-" help:"Values that no output shows, merged last"`
	ResetValues          bool           `json:"resetValues,omitempty" group:"Values" help:"Forget the last revision's values, even when none are given"`
	SkipSchemaValidation bool           `json:"skipSchemaValidation,omitempty" group:"Values" help:"Do not check the values against the chart's values.schema.json"`
	ReuseValues          bool           `json:"reuseValues,omitempty" group:"Values" help:"Merge the given values over the last revision's"`

	CreateNamespace      bool              `json:"createNamespace,omitempty" help:"Create the namespace if it is missing"`
	NamespaceLabels      map[string]string `json:"namespaceLabels,omitempty" help:"Labels that the namespace must have, such as Pod Security's"`
	NamespaceAnnotations map[string]string `json:"namespaceAnnotations,omitempty" help:"Annotations that the namespace must have"`

	Atomic                   bool        `json:"atomic,omitempty" help:"On failure, remove a new release or roll an upgrade back. Implies waiting"`
	CleanupOnFail            bool        `json:"cleanupOnFail,omitempty" help:"Delete the objects that a failed upgrade created"`
	Description              string      `json:"description,omitempty" help:"Description of the revision, for helm history"`
	DisableCRDHooks          bool        `json:"disableCRDHooks,omitempty" help:"Leave out a Helm 2 chart's crd-install hooks"`
	DisableOpenAPIValidation bool        `json:"disableOpenAPIValidation,omitempty" flag:"disable-openapi-validation" help:"Let the server drop fields that it does not know, instead of refusing them"`
	DisableWebhooks          bool        `json:"disableWebhooks,omitempty" flag:"disable-webhooks,no-hooks" help:"Do not run the chart's hooks"`
	ForceUpdate              bool        `json:"forceUpdate,omitempty" help:"Upgrade objects by replacing them whole, not by patching"`
	MaxHistory               int         `json:"maxHistory,omitempty" flag:"max-history,history-max" help:"Revisions kept; 0 for no limit"`
	Postrender               *Postrender `json:"postrender,omitempty" flag:"-" help:"A program that rewrites the rendered manifest"`
	RecreatePods             bool        `json:"recreatePods,omitempty" help:"Restart the workloads' pods on an upgrade or rollback"`
	RenderSubchartNotes      *bool       `json:"renderSubchartNotes,omitempty" default:"true" help:"Include the subcharts' notes"`
	Replace                  bool        `json:"replace,omitempty" help:"Install afresh over a failed release, with its install hooks, instead of upgrading it"`
	SkipCRDs                 bool        `json:"skipCRDs,omitempty" flag:"skip-crds" help:"Leave out the chart's crds/ folder"`
	TakeOwnership            bool        `json:"takeOwnership,omitempty" help:"Adopt objects that exist already, whoever owns them"`
	WaitForJobs              bool        `json:"waitForJobs,omitempty" group:"Waiting" help:"Also wait until the release's Jobs are complete"`

	Patches  []Patch `json:"patches,omitempty" flag:"-" help:"Changes to the chart's objects, hooks and CRDs, made before any post-renderer"`
	CRDsOnly bool    `json:"crdsOnly,omitempty" flag:"-" help:"Apply only the chart's CRDs, templated ones too, and store no release. name and namespace are those of the release that is to follow"`
}

// ValuesSource is one layer of a release's values. In a file, a plain text stands for the File.
type ValuesSource struct {
	File       string         `json:"file,omitempty" short:"true" path:"true" help:"A file, a pattern with * or ?, or a URL. SOPS may have encrypted it"`
	When       string         `json:"when,omitempty" expr:"condition" help:"An HCL expression. While it is false, the layer is left out"`
	Command    []string       `json:"command,omitempty" help:"A program and its arguments, which prints YAML or JSON; no shell is involved"`
	Optional   bool           `json:"optional,omitempty" help:"Go on if the file does not exist, the command prints nothing, or the value is a reference that has none"`
	Value      map[string]any `json:"value,omitempty" optional:"true" help:"The values themselves, or a reference to them"`
	Sensitive  bool           `json:"sensitive,omitempty" help:"Keep all its values out of all output"`
	Substitute bool           `json:"substitute,omitempty" help:"Replace the references in the file, or in what the command prints"`
}

// Value sets one key of a release's values.
type Value struct {
	Name  string `json:"name" help:"Helm's key path, such as a.b[0].c; a backslash escapes a dot"`
	Value string `json:"value" help:"The value, never split on commas"`
	Type  string `json:"type,omitempty" help:"auto, the default, makes true, false, null and integers what they look like; string does not"`
}

// ListValue sets one key of a release's values to a list.
type ListValue struct {
	Name  string   `json:"name" help:"Helm's key path"`
	Value []string `json:"value" help:"The items"`
	Type  string   `json:"type,omitempty" help:"auto or string, for each item"`
}

// Postrender is a program that reads a manifest on stdin and prints the one to use.
type Postrender struct {
	BinaryPath string   `json:"binaryPath" help:"The program: a path, a name on PATH or, with Helm 4, the name of a Helm plugin"`
	Args       []string `json:"args,omitempty" help:"Its arguments"`
}

func (r *Release) setDefaults(step *Step) { r.Name = cmp.Or(r.Name, step.Name) }

func (r *Release) validate(check *checker) {
	check.valid("name", r.Name, validation.IsDNS1123Subdomain)
	check.require(len(r.Name) <= maxReleaseName, "name", "%q is longer than Helm's limit of %d characters", r.Name,
		maxReleaseName)
	check.dnsLabel("namespace", r.Namespace)
	check.require(r.MaxHistory >= 0, "maxHistory", "must not be negative, and is %d", r.MaxHistory)
	check.helmVersion(r.HelmVersion)
	check.git(r.Git)
	check.require(r.Git == nil || r.Chart+r.Version == "", "git",
		"cannot go with chart or version; its path names the chart, and its ref the version")
	check.labels("namespaceLabels", r.NamespaceLabels)
	check.require(r.Postrender == nil || r.Postrender.BinaryPath != "", "postrender", "names no program")
	for i, source := range r.ValuesFrom {
		field, given := yamlfile.Item("valuesFrom", i), countTrue(source.File != "", len(source.Command) > 0,
			source.Value != nil)
		check.require(given == 1 || (given == 0 && (source.Optional || source.When != "")), field,
			"needs exactly one of file, command and value")
		check.program(field+".command", source.Command)
	}
	check.patches(r.Patches)
	checkValue := func(list string, i int, name, kind string) {
		check.require(name != "", fmt.Sprintf("%s[%d].name", list, i), "is required")
		if kind != "" {
			check.oneOf(fmt.Sprintf("%s[%d].type", list, i), kind, "auto", "string")
		}
	}
	for i, value := range r.Set {
		checkValue("set", i, value.Name, value.Type)
	}
	for i, value := range r.SetList {
		checkValue("setList", i, value.Name, value.Type)
	}
	for i, value := range r.SetSensitive {
		checkValue("setSensitive", i, value.Name, value.Type)
	}
}

func (c *checker) helmVersion(version int) {
	c.require(version == 0 || version == 3 || version == 4, "helmVersion", "must be 3 or 4, and is %d", version)
}
