package workflow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// output returns the value of a reference to a step. It must be called under the mutex.
func (w *Workflow) output(ref reference.Reference) (reference.Value, error) {
	source := w.byKey[ref.Step]
	result := source.result
	var value reference.Value
	data, found := source.outputs[ref.Keys[0]]
	switch output := data.(type) {
	case engine.Masked:
		data, value.Sensitive = output.Value, true
	case engine.Lazy:
		data = output()
	}
	if found {
		value.Data, found = reference.Descend(data, ref.Keys[1:])
	}
	switch names := slices.Sorted(maps.Keys(source.outputs)); {
	case found && strings.Contains(fmt.Sprint(value.Data), redact.Mask):
		return reference.Value{}, fmt.Errorf(
			"%s has secrets masked in it, and a masked copy must not reach the cluster; use the variable itself",
			ref,
		)
	case found:
		return value, nil
	case result == nil, w.runner.DryRun() && result.Action != report.Skipped && (changes(*result) || !result.Ready):
		return reference.Value{Unknown: true}, nil
	case result.Action == report.Skipped:
		return value, fmt.Errorf("%s: the step %s has no such output, and does not run: %s", ref, ref.Step, result.Message)
	case len(names) == 0:
		return value, fmt.Errorf("%s: the step %s has no outputs", ref, ref.Step)
	default:
		return value, fmt.Errorf("%s: the step %s has only the outputs %s%s", ref, ref.Step, strings.Join(names, ", "),
			suggest.Hint(ref.Keys[0], names))
	}
}

// installedOutputs returns the outputs of a step that does not run, as far as the cluster has them.
func (w *Workflow) installedOutputs(ctx context.Context, s *step) report.Outputs {
	resolved, err := w.resolve(s.forStatus(), w.lookup(ctx))
	if err != nil {
		return nil
	}
	_, outputs, _ := w.runner.Silent().Status(ctx, resolved)
	return outputs
}
