package workflow

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// reconcileCreations corrects a preview, in which several steps may each have found the same object missing.
// One of them creates a namespace. Two that create another object would take it from each other.
func (w *Workflow) reconcileCreations(ctx context.Context) {
	if !w.runner.DryRun() {
		return
	}
	creators := map[report.Change]string{}
	for _, change := range w.session.Report.Changes {
		creators[report.Change{Object: change.Object}] = recordOwner
	}
	for _, name := range graph.Closure(w.keys(), w.needs) {
		s := w.byKey[name]
		if s.ran == nil {
			continue
		}
		changes := []report.Change{}
		for _, change := range s.result.Changes {
			key := report.Change{Object: change.Object, Namespace: change.Namespace}
			switch kind, name, isObject := strings.Cut(change.Object, "/"); {
			case !isObject || change.Change != report.Created || change.Hook != "" || s.result.Estimated && kind != "namespace":
			case creators[key] == "":
				creators[key] = s.Name
			case kind == "namespace" && name == s.ran.BareNamespace:
				continue
			case kind == "namespace":
				change.Change = report.Configured
			case s.kind.SharesObjects && !strings.HasPrefix(kind, "customresourcedefinition."):
				warning := fmt.Sprintf("%s is also in the step %s, and only one step can have it", change.Object, creators[key])
				s.result.Warnings = append(s.result.Warnings, warning)
				progress.Emit(ctx, progress.Event{Kind: progress.KindWarning, Step: s.Name, Message: warning})
			}
			changes = append(changes, change)
		}
		s.result.Changes = changes
	}
}
