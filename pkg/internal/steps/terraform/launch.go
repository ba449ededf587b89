package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// releaseImage is the runner's image that goes with this build. The linker sets it in a release.
var releaseImage string //nolint:gochecknoglobals // the linker can only set a variable

// launch is where and as whom Terraform runs. It is stored with the
// configuration, so that a destroy needs to be told nothing.
type launch struct {
	Local             bool              `json:"local,omitempty"`
	Image             string            `json:"image,omitempty"`
	ServiceAccount    string            `json:"serviceAccount,omitempty"`
	EnvFromSecret     []string          `json:"envFromSecret,omitempty"`
	PodLabels         map[string]string `json:"podLabels,omitempty"`
	PodAnnotations    map[string]string `json:"podAnnotations,omitempty"`
	Resources         spec.Resources    `json:"resources,omitzero"`
	Tolerations       []spec.Toleration `json:"tolerations,omitempty"`
	NodeSelector      map[string]string `json:"nodeSelector,omitempty"`
	PriorityClassName string            `json:"priorityClassName,omitempty"`
}

// launchOf returns what a stored configuration, which may be nil, notes of its last apply.
func launchOf(config *object.Object) (last launch) {
	if config != nil {
		_ = json.Unmarshal([]byte(config.GetAnnotations()[launchAnnotation]), &last) // another program notes nothing
	}
	return last
}

// launch fills what the spec leaves out from the stored configuration, if that is the one to run.
func (c *Component) launch(stored *object.Object) (launch, error) {
	s := c.spec
	how := launch{
		Local: s.Local, Image: s.Image, ServiceAccount: s.ServiceAccount, EnvFromSecret: s.EnvFromSecret,
		PodLabels: s.PodLabels, PodAnnotations: s.PodAnnotations, Resources: s.Resources,
		Tolerations: s.Tolerations, NodeSelector: s.NodeSelector, PriorityClassName: s.PriorityClassName,
	}
	if !how.Local {
		how = how.or(launchOf(stored))
	}
	if how.Local {
		_, err := runner.FindProgram()
		return how, err
	}
	if how.image() == "" {
		return how, errors.New(
			`this build names no runner image: build one with "make image" and pass --image, or pass --local to run tofu or ` +
				`terraform on this machine`,
		)
	}
	return how, nil
}

// or takes from last each setting that was not given. Any setting of the pod asks for a pod.
func (l launch) or(last launch) launch {
	if l.isEmpty() {
		return last
	}
	return launch{
		Image:          cmp.Or(l.Image, last.Image),
		ServiceAccount: cmp.Or(l.ServiceAccount, last.ServiceAccount),
		EnvFromSecret:  givenOr(l.EnvFromSecret, last.EnvFromSecret),
		PodLabels:      givenOr(l.PodLabels, last.PodLabels),
		PodAnnotations: givenOr(l.PodAnnotations, last.PodAnnotations),
		Resources: spec.Resources{
			Requests: givenOr(l.Resources.Requests, last.Resources.Requests),
			Limits:   givenOr(l.Resources.Limits, last.Resources.Limits),
		},
		Tolerations:       givenOr(l.Tolerations, last.Tolerations),
		NodeSelector:      givenOr(l.NodeSelector, last.NodeSelector),
		PriorityClassName: cmp.Or(l.PriorityClassName, last.PriorityClassName),
	}
}

func givenOr[T []string | []spec.Toleration | map[string]string](given, last T) T {
	if len(given) > 0 {
		return given
	}
	return last
}

func (l launch) isEmpty() bool { return l.String() == new(launch).String() }

// checkRunsLocally returns an error if the pod has had variables or an identity that this machine does not get.
// Terraform would take the variables' defaults, or look in another account, and delete or forget resources.
func (l launch) checkRunsLocally() error {
	var lost []string
	for _, name := range l.EnvFromSecret {
		lost = append(lost, "secret/"+name)
	}
	if l.ServiceAccount != "" {
		lost = append(lost, "serviceaccount/"+l.ServiceAccount)
	}
	if len(lost) == 0 {
		return nil
	}
	return fmt.Errorf("the stored configuration was applied in a pod with %s, which a local run does not get; "+
		"run it in a pod, or put the same variables and credentials into your environment and pass --force",
		strings.Join(lost, " and "))
}

func (l launch) image() string { return cmp.Or(l.Image, releaseImage) }

func (l launch) String() string {
	text, _ := json.Marshal(l)
	return string(text)
}
