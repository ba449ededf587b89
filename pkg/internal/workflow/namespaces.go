package workflow

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// namespacesStep is the name under which a report lists the namespaces of removed steps.
const namespacesStep = "namespaces"

// newCleanup finds the namespaces that only the steps that are gone used. It takes
// over from their results, by Owner, the reporting of the namespaces that they kept.
func (w *Workflow) newCleanup(
	ctx context.Context,
	owned *record,
	results map[string]*report.Step,
	pruning bool,
) *namespaceCleanup {
	cleanup := &namespaceCleanup{
		pruning:    pruning,
		created:    owned.Namespaces,
		used:       []string{w.file.RecordNamespace},
		candidates: slices.Clone(owned.Namespaces),
	}
	cleanup.createdByFile = w.factory.CreatedByFile
	var keptByPolicy []string
	for _, e := range owned.Steps {
		built, result, ownsNamespaces := w.build(e, false), results[e.Owner], steps.KindOf(e.Step).OwnsNamespaces
		cleanup.owners = append(cleanup.owners, e.Owner)
		switch {
		case !isGone(result):
			cleanup.used = append(cleanup.used, built.Namespace)
		case !ownsNamespaces:
			cleanup.candidates = append(cleanup.candidates, built.Namespace)
		}
		if !isGone(result) {
			continue
		}
		// A step may have kept its namespace for the sake of another that has gone since.
		result.Kept = slices.DeleteFunc(result.Kept, func(kept report.Kept) bool {
			name, isNamespace := strings.CutPrefix(kept.Object, "namespace/")
			switch {
			case !isNamespace || ownsNamespaces:
				return false
			case kept.Reason == remove.KeptByPolicy:
				keptByPolicy = append(keptByPolicy, name)
				return false
			case remove.IsKeptForContent(kept.Reason):
				// The guard gets that far only for what the step has created.
				cleanup.created = append(slices.Clip(cleanup.created), name)
			}
			cleanup.candidates = append(cleanup.candidates, name)
			return true
		})
		if w.runner.DryRun() {
			cleanup.going = append(cleanup.going, result.Changes...)
		}
	}
	if home, _ := w.runner.Cluster.Get(ctx,
		object.Ref{Kind: object.Namespace, Name: w.file.RecordNamespace}); holdsRecords(home) {
		cleanup.candidates = append(cleanup.candidates, home.GetName())
	}
	slices.Sort(cleanup.candidates)
	cleanup.candidates = slices.DeleteFunc(slices.Compact(cleanup.candidates), func(name string) bool {
		return slices.Contains(keptByPolicy, name)
	})
	return cleanup
}

// removeNamespaces runs the cleanup as a step, unless it has nothing to do or to say.
func (w *Workflow) removeNamespaces(ctx context.Context, cleanup *namespaceCleanup) (result report.Step, needed bool) {
	asStep := &engine.Step{Spec: spec.Step{Name: namespacesStep}, Others: w.factory.Others(w.file.RecordNamespace)}
	asStep.Spec.SetDefaults()
	if isEmpty(w.runner.Silent().RemoveBy(ctx, asStep, cleanup.plan)) {
		return result, false
	}
	return w.runner.RemoveBy(ctx, asStep, cleanup.plan), true
}

func holdsRecords(namespace *object.Object) bool {
	return namespace != nil && namespace.GetAnnotations()[engine.CreatedBy] == recordOwner
}

// namespaceCleanup deletes the namespaces that removed steps had created.
type namespaceCleanup struct {
	candidates, used []string
	// A namespace is the file's if it is among created, or one of the owners created it.
	created, owners []string
	createdByFile   func(owner string) bool
	// pruning says that the file stays, so that nobody expects its namespaces to go.
	pruning bool
	// going is what a preview has not really deleted.
	going []report.Change

	// left is set by plan, to the created namespaces that stay.
	left []string
}

func (n *namespaceCleanup) plan(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	var toRemove []*object.Object
	var kept []report.Kept
	n.left = nil
	for _, name := range n.candidates {
		ref := object.Ref{Kind: object.Namespace, Name: name}
		switch live, err := env.Cluster.Get(ctx, ref); {
		case apierrors.IsForbidden(err): // Whoever may not read a namespace has not created it.
		case err != nil:
			return nil, err
		case live == nil || name == metav1.NamespaceSystem || name == metav1.NamespaceDefault ||
			slices.Contains(n.going, ref.Change(report.Deleted)):
		case holdsRecords(live):
			if !n.pruning {
				kept = append(kept, ref.Kept("it was created for the record, and other files may keep theirs in it"))
			}
		case !slices.Contains(n.created, name) && !n.madeByFile(live.GetAnnotations()[engine.CreatedBy]):
			if !n.pruning {
				kept = append(kept, ref.Kept("the file did not create it"))
			}
		case slices.Contains(n.used, name):
			n.left = append(n.left, name)
		default:
			toRemove = append(toRemove, live)
		}
	}
	guard := env.Guard()
	guard.Disposable, guard.Pruning = n.disposable, n.pruning
	removal, err := guard.Plan(ctx, toRemove)
	if err != nil {
		return nil, err
	}
	for _, obj := range toRemove {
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

// madeByFile also knows a manifests step that has been renamed since.
func (n *namespaceCleanup) madeByFile(creator string) bool {
	return slices.Contains(n.owners, creator) || n.createdByFile(creator)
}

func (n *namespaceCleanup) disposable(kind string, obj metav1.Object) bool {
	annotations, labels := obj.GetAnnotations(), obj.GetLabels()
	isHook := annotations["helm.sh/hook"] != "" && kind != object.PersistentVolumeClaim
	isRemovedRevision := len(n.going) > 0 && labels["owner"] == "helm" &&
		slices.Contains(n.owners, "release/"+obj.GetNamespace()+"/"+labels["name"])
	return isHook || isRemovedRevision
}

// dropKeptIfDeleted takes out of the results each object that one step has kept, and a later one deleted after all, as
// happens to a namespace.
func dropKeptIfDeleted(results []report.Step) {
	deleted := map[report.Change]bool{}
	for _, result := range results {
		for _, change := range result.Changes {
			deleted[report.Change{Object: change.Object, Namespace: change.Namespace}] = change.Change == report.Deleted
		}
	}
	for i, result := range results {
		results[i].Kept = slices.DeleteFunc(result.Kept, func(kept report.Kept) bool {
			return deleted[report.Change{Object: kept.Object, Namespace: kept.Namespace}]
		})
	}
}
