package terraform

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
)

// releaseImage is the runner's image that goes with this build. The linker sets it in a release.
var releaseImage string //nolint:gochecknoglobals // the linker can only set a variable

// launch is where and as whom Terraform runs. It is stored with the
// configuration, so that a destroy needs to be told nothing.
type launch struct {
	Local          bool     `json:"local,omitempty"`
	Image          string   `json:"image,omitempty"`
	ServiceAccount string   `json:"serviceAccount,omitempty"`
	EnvFromSecret  []string `json:"envFromSecret,omitempty"`
}

// launch fills what the spec leaves out from the stored configuration, if that is the one to run.
func (c *Component) launch(stored *object.Object) (launch, error) {
	how := launch{
		Local:          c.spec.Local,
		Image:          c.spec.Image,
		ServiceAccount: c.spec.ServiceAccount,
		EnvFromSecret:  c.spec.EnvFromSecret,
	}
	var last launch
	if stored != nil && !how.Local && json.Unmarshal([]byte(stored.GetAnnotations()[launchAnnotation]), &last) == nil {
		how.Local = last.Local && how.Image == "" && how.ServiceAccount == "" && len(how.EnvFromSecret) == 0
		how.Image, how.ServiceAccount = cmp.Or(how.Image, last.Image), cmp.Or(how.ServiceAccount, last.ServiceAccount)
		if len(how.EnvFromSecret) == 0 {
			how.EnvFromSecret = last.EnvFromSecret
		}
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

func (l launch) image() string { return cmp.Or(l.Image, releaseImage) }

func (l launch) String() string {
	text, _ := json.Marshal(l)
	return string(text)
}
