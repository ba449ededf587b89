package workflow

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// namespacesStep is the name under which a report lists the namespaces of removed steps.
const namespacesStep = "namespaces"

// removeNamespaces deletes the namespaces that the file created and only the
// gone steps used. It returns the created ones that are left.
func (w *Workflow) removeNamespaces(ctx context.Context, owned *record, gone []string, pruning bool) (left []string, err error) {
	cleanup := &namespaceCleanup{pruning: pruning, created: owned.Namespaces, used: []string{w.file.RecordNamespace}, candidates: slices.Clone(owned.Namespaces)}
	for _, e := range owned.Steps {
		step := w.build(e, false)
		cleanup.owners = append(cleanup.owners, e.Owner)
		switch {
		case !slices.Contains(gone, e.Owner):
			cleanup.used = append(cleanup.used, step.Namespace)
		case e.Step.OLM == nil: // OLM's namespaces are among its own objects.
			cleanup.candidates = append(cleanup.candidates, step.Namespace)
		}
		// A step may have kept its namespace for the sake of another that has gone since.
		result := w.results[e.Owner]
		result.Kept = slices.DeleteFunc(result.Kept, func(kept report.Kept) bool {
			name, isNamespace := strings.CutPrefix(kept.Object, "namespace/")
			if isNamespace = isNamespace && e.Step.OLM == nil; isNamespace {
				cleanup.candidates = append(cleanup.candidates, name)
			}
			return isNamespace
		})
		if w.runner.DryRun {
			cleanup.going = append(cleanup.going, result.Changes...)
		}
		if _, ran := w.results[e.Owner]; ran {
			w.results[e.Owner] = result
		}
	}
	if home, _ := w.runner.Cluster.Get(ctx, object.Ref{Kind: object.Namespace, Name: w.file.RecordNamespace}); holdsRecords(home) {
		cleanup.candidates = append(cleanup.candidates, home.GetName())
	}
	slices.Sort(cleanup.candidates)
	cleanup.candidates = slices.Compact(cleanup.candidates)

	settings := spec.Step{Name: namespacesStep}
	settings.SetDefaults()
	step := &engine.Step{Spec: settings, Component: cleanup}
	if preview := w.quiet().Remove(ctx, step); !failed(preview) && len(preview.Changes)+len(preview.Kept) == 0 {
		return cleanup.left, nil
	}
	result := w.runner.Remove(ctx, step)
	if !w.finish(namespacesStep, result, nil) {
		return nil, errors.New("the record is kept until the namespaces are gone; run this again")
	}
	return cleanup.left, nil
}

func holdsRecords(namespace *object.Object) bool {
	return namespace != nil && namespace.GetAnnotations()[engine.CreatedBy] == recordOwner
}

// namespaceCleanup is an engine.Component that can only be removed.
type namespaceCleanup struct {
	engine.Component

	candidates, used []string
	// A namespace is the file's if it is among created, or one of the owners created it.
	created, owners []string
	// pruning says that the file stays, so that nobody expects its namespaces to go.
	pruning bool
	// going is what a preview has not really deleted.
	going []report.Change

	// left is set by PlanRemoval.
	left []string
}

func (n *namespaceCleanup) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	var doomed []*object.Object
	var kept []report.Kept
	n.left = nil
	for _, name := range n.candidates {
		ref := object.Ref{Kind: object.Namespace, Name: name}
		// Whoever may not read a namespace has not created it.
		live, _ := env.Cluster.Get(ctx, ref)
		switch {
		case live == nil || name == metav1.NamespaceSystem || name == metav1.NamespaceDefault || slices.Contains(n.going, ref.Change(report.Deleted)):
		case holdsRecords(live):
			if !n.pruning {
				kept = append(kept, ref.Kept("it was created for the record, and other files may keep theirs in it"))
			}
		case !slices.Contains(n.created, name) && !slices.Contains(n.owners, live.GetAnnotations()[engine.CreatedBy]):
			if !n.pruning {
				kept = append(kept, ref.Kept("the file did not create it"))
			}
		case slices.Contains(n.used, name):
			n.left = append(n.left, name)
		default:
			doomed = append(doomed, live)
		}
	}
	guard := env.Guard()
	guard.Disposable = n.disposable
	removal, err := guard.Plan(ctx, doomed)
	if err != nil {
		return nil, err
	}
	for _, obj := range doomed {
		if !slices.Contains(removal.Objects, obj) {
			n.left = append(n.left, obj.GetName())
		}
	}
	removal.Kept = append(kept, removal.Kept...)
	plan := &engine.Plan{State: report.Current, Action: report.Removed, Changes: removal.Changes(), Kept: removal.Kept}
	if len(removal.Objects) == 0 {
		plan.Action = report.Unchanged
	}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) { return nil, removal.Execute(ctx, true) }
	return plan, nil
}

func (n *namespaceCleanup) disposable(kind string, obj metav1.Object) bool {
	annotations, labels := obj.GetAnnotations(), obj.GetLabels()
	spentHook := annotations["helm.sh/hook"] != "" && annotations["helm.sh/resource-policy"] == "" && kind != object.Claim
	recordOfGoing := len(n.going) > 0 && labels["owner"] == "helm" && slices.Contains(n.owners, "release/"+obj.GetNamespace()+"/"+labels["name"])
	return spentHook || recordOfGoing || slices.ContainsFunc(n.going, func(change report.Change) bool {
		return change.Namespace == obj.GetNamespace() && change.Object == strings.ToLower(kind)+"/"+obj.GetName()
	})
}
