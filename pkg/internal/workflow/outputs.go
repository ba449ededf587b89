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

// outputOf returns the value of a reference among a step's outputs.
func outputOf(outputs report.Outputs, ref reference.Reference) (value reference.Value, found bool, err error) {
	data, found := outputs[ref.Keys[0]]
	switch output := data.(type) {
	case engine.Masked:
		data = reference.Conceal(output.Value)
	case engine.Lazy:
		data = output()
	}
	if found {
		value.Data, found = reference.Descend(data, ref.Keys[1:])
	}
	if found && strings.Contains(fmt.Sprint(value.Data), redact.Mask) {
		return reference.Value{}, false, fmt.Errorf(
			"%s has secrets masked in it, and a masked copy must not reach the cluster; use the variable itself", ref)
	}
	return value, found, nil
}

// output returns the value of a reference to a step. It must be called under the mutex.
func (w *Workflow) output(ref reference.Reference) (reference.Value, error) {
	source := w.byKey[ref.Step]
	value, found, err := outputOf(source.outputs, ref)
	names := slices.Sorted(maps.Keys(source.outputs))
	possible, areAll := source.kind.OutputNames(source.written())
	canCome := !areAll || slices.Contains(possible, ref.Keys[0])
	if !canCome {
		names = possible
	}
	switch result := source.result; {
	case found || err != nil:
		return value, err
	case source.isAbsent:
		return value, reference.NoValue("%s: the step %s is to be absent", ref, ref.Step)
	case source.isDisabled:
		return value, reference.NoValue("%s: the step %s is disabled", ref, ref.Step)
	case canCome && (result == nil || (w.runner.DryRun() && !skipped(*result) && (changes(*result) || !result.Ready))):
		return reference.Value{Unknown: true}, nil
	case canCome && skipped(*result):
		return value, reference.NoValue("%s: the step %s has no such output, and does not run: %s", ref, ref.Step,
			result.Message)
	case len(names) == 0:
		return value, reference.NoValue("%s: the step %s has no outputs", ref, ref.Step)
	default:
		return value, reference.NoValue("%s: the step %s has only the outputs %s%s", ref, ref.Step, strings.Join(names, ", "),
			suggest.Hint(ref.Keys[0], names))
	}
}

// installedOutputs returns the outputs of a step that does not run, as far as the cluster has them.
func (w *Workflow) installedOutputs(ctx context.Context, s *step) report.Outputs {
	resolved, err := w.resolve(ctx, s, s.forStatus(), w.strict())
	if err != nil {
		return nil
	}
	_, outputs, _ := w.runner.Silent().Status(ctx, resolved)
	return outputs
}
