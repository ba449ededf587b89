package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Recreation lets a Writer delete and create an object when only an immutable field is in the way. That is so when
// the server refuses the update as invalid, and accepts the same state as a new object.
type Recreation struct {
	// Allows reports whether the user has named an object in recreate.
	Allows func(object.Ref) bool
	Guard  RecreationGuard
	// Undoing says that the write takes an earlier one back, so that a claim template may get its smaller size again.
	Undoing bool
	// MayGoFirst says that a hook or an earlier step may delete an object before its write, so that an immutable field
	// is no error yet.
	MayGoFirst bool
}

// RecreationGuard decides on the deletion, and makes it.
type RecreationGuard interface {
	// CheckRecreation returns why a live object must stay, or nil. isPreview says that no deletion follows yet.
	CheckRecreation(ctx context.Context, live *object.Object, isPreview bool) error
	// DeleteToRecreate returns once the object is gone.
	DeleteToRecreate(ctx context.Context, live *object.Object) error
}

// The ways in which a change to an immutable field fails.
var (
	errNeedsRecreation = errors.New("only a new object can have this change")
	errNotRecreated    = errors.New("it cannot be recreated")
)

// successor is the object that takes the place of a live one.
type successor struct {
	object *object.Object
	// managedFields, if set, say which of its fields are others'.
	managedFields []metav1.ManagedFieldsEntry
	// claims are the edits that expand a StatefulSet's claims.
	claims []*Edit
}

// planRecreation is given the result of an edit's write. If recreating the object gets round a refusal, and is
// allowed, it sets the edit's successor. It returns what still stands in the way.
func (w Writer) planRecreation(ctx context.Context, edit *Edit, refusal error, isPreview bool) error {
	if edit.successor = nil; w.Recreation == nil {
		return refusal
	}
	ref := object.RefOf(edit.Desired)
	allowed := w.Recreation.Allows(ref)
	if edit.Live == nil || !mayBeImmutable(refusal) {
		return refusal
	}
	next := w.successorOf(edit)
	unaccepted := w.tryToCreate(ctx, next.object, edit.Live)
	if unaccepted != nil && isRejection(unaccepted) {
		if allowed {
			return fmt.Errorf("it is not valid as a new object either: %w", unaccepted)
		}
		return refusal
	}
	obstacle := w.checkRecreation(ctx, edit, next, isPreview || !allowed)
	switch {
	case !allowed && obstacle != nil:
		return fmt.Errorf("%w\n%w, and %s would be refused: %s", refusal, errNeedsRecreation,
			settings.Name(ctx, "recreate"), obstacle.Error())
	case !allowed:
		return fmt.Errorf("%w\n%w; to have it deleted and created, use %s", refusal, errNeedsRecreation,
			settings.Either(ctx, "--recreate "+ref.String(), "recreate: ["+ref.String()+"] on the step"))
	case obstacle != nil:
		return fmt.Errorf("%w\n%w: %w", refusal, errNotRecreated, obstacle)
	}
	if edit.successor = next; isPreview {
		edit.Result = w.expectedState(ctx, edit)
	}
	if unaccepted != nil {
		return fmt.Errorf("a dry run of the object that would take its place fails: %w", unaccepted)
	}
	return nil
}

// mayBeImmutable leaves out what admission denies, since a policy against a change is not to be got round.
func mayBeImmutable(refusal error) bool {
	return (apierrors.IsInvalid(refusal) && isRejection(refusal)) || errors.Is(refusal, errHeadless)
}

// successorOf returns the state that the refused update would have written, so that a workload keeps its replicas and
// a StatefulSet's pods their template. The kinds in which the server allocates fields start from the input alone.
func (w Writer) successorOf(edit *Edit) *successor {
	if object.RunsOnce(edit.Live) || object.KindOf(edit.Live) == object.Service {
		return &successor{object: edit.Desired}
	}
	next := &successor{object: withoutBookkeeping(edit.Result)}
	next.object.SetFinalizers(edit.Desired.GetFinalizers())
	if edit.Desired.Object["status"] == nil {
		delete(next.object.Object, "status")
	}
	entries := slices.DeleteFunc(edit.Result.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "status"
	})
	if slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != w.Manager && entry.Manager != edit.Manager
	}) {
		next.managedFields = entries
	}
	return next
}

// tryToCreate returns the server's refusal of a new object, or nil. The server finds that the name is taken only
// after validation and admission have passed.
func (w Writer) tryToCreate(ctx context.Context, next, live *object.Object) error {
	if object.KindOf(next) == object.Service {
		next = withoutNodePortsOf(live, next)
	}
	if err := w.write(ctx, &Edit{Desired: next}, []string{metav1.DryRunAll}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// expectedState returns the successor as a diff should show it: with the server's defaults, which the live object has
// too. Only a dry run under another name gets those. Where that would differ in more, the estimate has to do.
func (w Writer) expectedState(ctx context.Context, edit *Edit) *object.Object {
	next := normalize(edit.successor.object, false)
	switch {
	case object.RunsOnce(next):
		return edit.Result
	case object.KindOf(next) == object.Service:
		return next
	}
	next.SetGenerateName(next.GetName() + "-")
	next.SetName("")
	client, err := w.cluster().Client(ctx, next.GroupVersionKind(), next.GetNamespace())
	if err == nil {
		next, err = client.Create(progress.Muted(ctx), next, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	if err != nil {
		return edit.Result
	}
	next.SetGenerateName(edit.successor.object.GetGenerateName())
	next.SetName(edit.Live.GetName())
	return next
}

func (w Writer) checkRecreation(ctx context.Context, edit *Edit, next *successor, isPreview bool) (err error) {
	if edit.Adopts || edit.Inherits != "" {
		return errors.New("the step is only now taking it over")
	}
	err = w.Recreation.Guard.CheckRecreation(ctx, edit.Live, isPreview)
	if err == nil && object.KindOf(edit.Live) == object.StatefulSet {
		next.claims, err = w.planStatefulSet(ctx, edit.Live, edit.Desired, next.object)
	}
	return err
}

// recreate carries out what planRecreation has planned. The claims go first: once the old StatefulSet is gone, nothing
// would tell a rerun that they were to grow.
func (w Writer) recreate(ctx context.Context, edit *Edit) error {
	if err := w.claimWriter().Apply(ctx, edit.successor.claims); err != nil {
		return err
	}
	if err := w.Recreation.Guard.DeleteToRecreate(ctx, edit.Live); err != nil {
		return err
	}
	created := &Edit{Desired: edit.successor.object, Manager: edit.Manager}
	if err := w.write(ctx, created, nil); err != nil {
		progress.Changed(ctx, object.RefOf(edit.Live).Change(report.Deleted))
		return fmt.Errorf("it has been deleted, and creating it failed: %w", err)
	}
	edit.Result, edit.Unchanged = created.Result, false
	return w.restoreManagers(ctx, edit)
}

// restoreManagers gives others their fields back. Whoever creates an object owns all of it, and a later run would
// remove what the input lacks.
func (w Writer) restoreManagers(ctx context.Context, edit *Edit) error {
	if edit.successor.managedFields == nil {
		return nil
	}
	client, err := w.cluster().Client(ctx, edit.Result.GroupVersionKind(), edit.Result.GetNamespace())
	if err != nil {
		return err
	}
	// They have been read from JSON.
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"managedFields": edit.successor.managedFields}})
	_, err = client.Patch(ctx, edit.Result.GetName(), types.MergePatchType, patch,
		metav1.PatchOptions{FieldManager: w.Manager})
	return err
}
