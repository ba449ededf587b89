package steps

import (
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// OutputNames returns those that a step, as it is written, can have. areAll is false if only running it tells.
func (k Kind) OutputNames(step spec.Step) (names []string, areAll bool) {
	if areAll = true; k.outputs != nil {
		names, areAll = k.outputs(step)
	}
	if _, isReference := yamlfile.OriginOf(&step).Deferred("waitFor"); isReference {
		return nil, false
	}
	for i, condition := range step.WaitFor {
		_, isReference := yamlfile.OriginOf(&step).Deferred(yamlfile.Item("waitFor", i))
		if areAll = areAll && !isReference && !strings.Contains(condition.Output, "${"); condition.Output != "" {
			names = append(names, condition.Output)
		}
	}
	return names, areAll
}

func always(names func() []string) func(spec.Step) ([]string, bool) {
	return func(spec.Step) ([]string, bool) { return names(), true }
}

func outputsOfRun(step spec.Step) ([]string, bool) {
	return nil, !mayBeTrue(&step, "run.outputs", step.Run.Outputs)
}
