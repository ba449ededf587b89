package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Terraform is a configuration that runs in the cluster, where its state is kept.
type Terraform struct {
	Name            string `json:"name,omitempty" flag:"-" help:"The configuration's name, if not the step's"`
	Namespace       string `json:"namespace,omitempty" flag:"-" help:"Namespace for the configuration, its state and its runs"`
	CreateNamespace bool   `json:"createNamespace,omitempty" help:"Create the namespace if it is missing"`
	Dir             string `json:"dir,omitempty" flag:"-" path:"true" help:"Folder with the configuration. Without it, the one that is stored"`

	VarFiles []string       `json:"varFiles,omitempty" flag:"-" path:"true" help:"Files of variables; later ones win"`
	Vars     map[string]any `json:"vars,omitempty" flag:"-" help:"Variables, which win over the files. Text for a list, map or object is read as HCL"`

	StateStorage string `json:"stateStorage,omitempty" default:"secret" help:"Where a new state is kept: secret or configmap"`

	Local          bool     `json:"local,omitempty" group:"Runner" help:"Run tofu or terraform from PATH on this machine, not in a pod"`
	Image          string   `json:"image,omitempty" group:"Runner" help:"The runner's image, if not the one for this version of the plugin"`
	ServiceAccount string   `json:"serviceAccount,omitempty" group:"Runner" help:"Existing ServiceAccount for the pod, such as one with a cloud identity"`
	EnvFromSecret  []string `json:"envFromSecret,omitempty" group:"Runner" help:"Secrets whose keys become the pod's environment, for cloud credentials"`
	Retries        *int     `json:"retries,omitempty" group:"Runner" default:"2" help:"How often a failed apply or destroy is tried again in a new pod"`

	PodLabels         map[string]string `json:"podLabels,omitempty" group:"Pod" help:"Labels for the pod"`
	PodAnnotations    map[string]string `json:"podAnnotations,omitempty" group:"Pod" help:"Annotations for the pod"`
	Resources         Resources         `json:"resources,omitzero" flag:"-" help:"The pod's requests and limits"`
	Tolerations       []Toleration      `json:"tolerations,omitempty" flag:"-" help:"Taints that the pod tolerates"`
	NodeSelector      map[string]string `json:"nodeSelector,omitempty" group:"Pod" help:"Labels of the nodes that the pod may run on"`
	PriorityClassName string            `json:"priorityClassName,omitempty" group:"Pod" help:"Existing PriorityClass for the pod"`
}

func (t *Terraform) setDefaults(step *Step) {
	t.Name, step.Timeout = cmp.Or(t.Name, step.Name), cmp.Or(step.Timeout, new(Duration(0)))
}

func (t *Terraform) validate(check *checker) {
	check.valid("name", t.Name, validation.IsDNS1123Subdomain)
	check.require(len(t.Name) <= validation.LabelValueMaxLength, "name", "%q is longer than %d characters", t.Name,
		validation.LabelValueMaxLength)
	check.dnsLabel("namespace", t.Namespace)
	check.require(t.Dir != "" || len(t.Vars)+len(t.VarFiles) == 0, "dir",
		"is needed with variables; without a folder, the stored variables are used")
	check.image("image", t.Image)
	check.oneOf("stateStorage", t.StateStorage, "secret", "configmap")
	check.require(*t.Retries >= 0, "retries", "must not be negative, and is %d", *t.Retries)
	check.require(!t.Local || t.Image == "" && t.ServiceAccount == "" && len(t.EnvFromSecret) == 0, "local",
		"runs no pod, so it takes no image, service account or environment from Secrets")
	if t.ServiceAccount != "" {
		check.valid("serviceAccount", t.ServiceAccount, validation.IsDNS1123Subdomain)
	}
	for i, name := range t.EnvFromSecret {
		check.valid(fmt.Sprintf("envFromSecret[%d]", i), name, validation.IsDNS1123Subdomain)
	}
	t.validatePod(check)
}

func (t *Terraform) validatePod(check *checker) {
	given := len(t.PodLabels) + len(t.PodAnnotations) + len(t.Resources.Requests) + len(t.Resources.Limits) +
		len(t.Tolerations) + len(t.NodeSelector) + len(t.PriorityClassName)
	check.require(!t.Local || given == 0, "local", "runs no pod, so it takes none of the pod's settings")
	check.labels("podLabels", t.PodLabels)
	check.labels("nodeSelector", t.NodeSelector)
	for _, key := range slices.Sorted(maps.Keys(t.PodLabels)) {
		check.require(!strings.HasPrefix(key, object.Prefix), "podLabels", "%q is the plugin's own to set", key)
	}
	for _, key := range slices.Sorted(maps.Keys(t.PodAnnotations)) {
		check.valid("podAnnotations", strings.ToLower(key), validation.IsQualifiedName)
		check.require(!strings.HasPrefix(key, object.Prefix), "podAnnotations", "%q is the plugin's own to set", key)
	}
	t.Resources.validate(check)
	for i, toleration := range t.Tolerations {
		toleration.validate(check, i)
	}
	if t.PriorityClassName != "" {
		check.valid("priorityClassName", t.PriorityClassName, validation.IsDNS1123Subdomain)
	}
}
