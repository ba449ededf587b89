package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/go-openapi/jsonpointer"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// update is one attempt to write an object, from one reading of its live state.
type update struct {
	Writer
	edit   *Edit
	client dynamic.ResourceInterface
	dryRun []string

	// input and previous are the edit's Desired and Previous, normalized.
	input               *object.Object
	previous            []*object.Object
	sameInput           bool
	statusIsSubresource bool
	// ignored holds JSON pointers to the fields that the user has asked to keep.
	ignored []string
	// live and fields are nil for an object that does not exist.
	live   *object.Object
	fields *field
}

// write brings an object from edit.Live to the input, and sets the edit's Result and Unchanged.
// If someone else writes first, it starts again from what they left. After an error the Result is an estimate.
func (w Writer) write(ctx context.Context, edit *Edit, dryRun []string) error {
	w.Manager = cmp.Or(edit.Manager, w.Manager)
	for delay := retry.Backoff().DelayFunc(); ; {
		u := &update{Writer: w, edit: edit, dryRun: dryRun, live: edit.Live}
		err := u.run(ctx)
		outrun := apierrors.IsConflict(err) || (u.live != nil && apierrors.IsNotFound(err)) ||
			(edit.Tracked && apierrors.IsAlreadyExists(err))
		if !outrun {
			return err
		}
		live, readErr := w.cluster().Live(ctx, []*object.Object{edit.Desired})
		if readErr != nil {
			return readErr
		}
		// The same answer would come again, as from a webhook that denies with a 409.
		if reflect.DeepEqual(live[0], edit.Live) || retry.Pause(ctx, delay()/retryAtOnce) != nil {
			return err
		}
		edit.Live = live[0]
	}
}

// retryAtOnce shortens the pause after a conflict, in which the object could change yet again.
const retryAtOnce = 10

func (u *update) run(ctx context.Context) error {
	kind := u.edit.Desired.GroupVersionKind()
	resource, err := u.cluster().Resource(ctx, kind)
	u.statusIsSubresource = resource.HasStatus || !object.IsCustom(u.edit.Desired)
	u.input, u.sameInput = normalize(u.edit.Desired, u.statusIsSubresource), !u.edit.inputChanged()
	u.edit.Result, u.edit.Unchanged, u.edit.overrides, u.edit.unrecorded = u.input, false, nil, false
	if u.Ignore != nil {
		u.ignored = u.Ignore(object.RefOf(u.input))
	}
	if err == nil {
		u.client, err = u.cluster().Client(ctx, kind, u.input.GetNamespace())
	}
	switch {
	case err != nil:
		return err
	case u.live == nil:
		return u.create(ctx)
	case u.sameInput && !u.edit.Replace && contains(u.input.Object, u.live.Object) && !u.wasTouchedByHand():
		u.edit.Result, u.edit.Unchanged = u.live, true
		return nil
	}
	if err := u.inspect(ctx); err != nil {
		return err
	}
	return u.change(ctx)
}

func (u *update) wasTouchedByHand() bool {
	return slices.ContainsFunc(u.live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != u.Manager && isByHand(&entry)
	})
}

func (u *update) validation() string {
	if u.DropUnknownFields {
		return metav1.FieldValidationIgnore
	}
	return metav1.FieldValidationStrict
}

func (u *update) create(ctx context.Context) error {
	reply, err := u.client.Create(ctx, u.input,
		metav1.CreateOptions{DryRun: u.dryRun, FieldManager: u.Manager, FieldValidation: u.validation()})
	if err != nil {
		return err
	}
	// In a preview, what was asked for reads better than the server's copy, which is full of defaults.
	if u.dryRun == nil {
		if err := u.finish(ctx, reply); err != nil {
			return err
		}
	}
	return u.verify(ctx, u.input, reply)
}

// inspect finds out what each live field is to the input.
func (u *update) inspect(ctx context.Context) (err error) {
	if u.fields, err = fieldsOf(u.live, !u.sameInput || len(u.live.GetManagedFields()) == 0); err != nil {
		return err
	}
	if u.edit.givesBack {
		return u.markForGivingBack()
	}
	if !u.sameInput {
		for _, previous := range u.edit.Previous {
			u.previous = append(u.previous, normalize(previous, u.statusIsSubresource))
		}
		if err := u.markWritten(ctx); err != nil {
			return err
		}
	}
	if err := u.markKept(ctx); err != nil {
		return err
	}
	if err := u.markReplaced(); err != nil {
		return err
	}
	u.resetIPFamilyPolicy()
	u.fields.walk(u.input.Object, func(value any, live *field) bool {
		live.named, live.emptyInput = true, isEmpty(value)
		live.byHand = live.has(func(f *field) bool { return f.atomic && u.takenByHand(f) })
		return true
	})
	return nil
}

// merge returns the object's next state. It has the live resource version, which makes the write conditional.
func (u *update) merge(yielding map[string]bool) (*object.Object, *merger) {
	m := &merger{manager: u.Manager, sameInput: u.sameInput, replace: u.edit.Replace, yielding: yielding}
	content, _ := m.merge(u.input.Object, u.fields, "").(map[string]any)
	next := (&object.Object{Object: content}).DeepCopy()
	next.SetResourceVersion(u.live.GetResourceVersion())
	return next, m
}

// change writes an object that exists.
func (u *update) change(ctx context.Context) error {
	next, m := u.merge(nil)
	if u.recordsOwnership() && (!u.sameInput || u.edit.Reclaims) {
		_, owned := u.ownedFields()
		u.edit.unrecorded = !owned || u.edit.IgnoreOwned
	}
	u.edit.unrecorded = u.edit.unrecorded || u.edit.givesBack
	if equal(next, u.live) && !u.edit.unrecorded {
		u.edit.Result, u.edit.Unchanged = u.live, true
		return nil
	}
	// With the same input, values that are merely spelled in another way call for no more than one dry run.
	onlySpelling := u.sameInput && len(differences(next.Object, u.live.Object, "")) == 0
	if m.carried && !onlySpelling && !u.edit.givesBack {
		defaults, err := u.askForDefaults(ctx)
		if err != nil {
			return err
		}
		if defaults != nil {
			u.markDefaults(defaults)
		}
	}
	u.warnOfUntrackedFields(ctx)

	next, reply, err := u.send(ctx)
	if err != nil {
		// A user who may not write still learns whether there is drift.
		u.edit.Unchanged = onlySpelling && !isRejection(err) && u.dryRun != nil && !apierrors.IsConflict(err)
		u.edit.Result, u.edit.overrides = next, u.overrides(next)
		return err
	}
	u.edit.Unchanged, u.edit.overrides = equal(reply, u.live), u.overrides(reply)
	if u.edit.Borrowed && !u.edit.Adopts && !u.sameInput {
		u.eachReplaced(reply, func(live *field, _ string) { u.edit.replacesMore = u.edit.replacesMore || !live.replaced })
	}
	if err := u.finish(ctx, reply); err != nil {
		return err
	}
	if u.sameInput {
		u.warnOfUnrepairedDrift(ctx, next, reply)
		return nil
	}
	return u.verify(ctx, next, reply)
}

// send merges and writes. A field that someone else added may not go with the input's: another handler in a probe,
// or another port of the same name. Where the server's refusal points at such a mix, the input wins.
// If that is refused as well, the first refusal stands.
func (u *update) send(ctx context.Context) (sent, reply *object.Object, err error) {
	yielding := map[string]bool{}
	for {
		next, m := u.merge(yielding)
		reply, refusal := u.request(ctx, next)
		if !apierrors.IsInvalid(refusal) {
			return next, reply, refusal
		}
		if err == nil {
			sent, err = next, refusal
		}
		before := len(yielding)
		for _, path := range blamed(refusal, m.mixed) {
			yielding[path] = true
		}
		if len(yielding) == before {
			return sent, nil, err
		}
	}
}

func (u *update) request(ctx context.Context, next *object.Object) (*object.Object, error) {
	if u.edit.Borrowed && u.edit.Adopts {
		if err := u.noteReplaced(ctx, next); err != nil {
			return nil, err
		}
	}
	if u.edit.Replace {
		reply, err := u.client.Update(ctx, next,
			metav1.UpdateOptions{DryRun: u.dryRun, FieldManager: u.Manager, FieldValidation: u.validation()})
		return reply, withoutQuotedContent(err)
	}
	options := metav1.PatchOptions{DryRun: u.dryRun, FieldManager: u.Manager, FieldValidation: u.validation()}
	if u.edit.givesBack {
		// The server makes the writer the owner of each value that is put back.
		options.FieldManager += "-give-back"
		u.giveUpOwnership(next)
	} else if u.recordsOwnership() {
		if err := u.recordOwnership(next); err != nil {
			return nil, err
		}
	}
	reply, err := u.client.Patch(ctx, next.GetName(), types.JSONPatchType, replacement(u.live.Object, next.Object),
		options)
	return reply, withoutQuotedContent(err)
}

func (u *update) recordsOwnership() bool { return u.edit.Tracked || u.edit.Inherits != "" }

func (u *update) finish(ctx context.Context, reply *object.Object) (err error) {
	if u.edit.Result = reply; u.AsApplied && u.dryRun == nil {
		if reply, err = u.recordAsApplied(ctx, reply); err == nil {
			u.edit.Result = reply
		}
	}
	return err
}

// replacement returns the JSON patch that replaces each top-level field in which next differs from live.
// It does what an update does, and needs only the right to patch.
func replacement(live, next map[string]any) []byte {
	operations := []map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		if _, stays := next[name]; !stays {
			operations = append(operations, map[string]any{"op": "remove", "path": "/" + jsonpointer.Escape(name)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if old, exists := live[name]; !exists || !reflect.DeepEqual(old, next[name]) {
			operations = append(operations,
				map[string]any{"op": "add", "path": "/" + jsonpointer.Escape(name), "value": next[name]})
		}
	}
	// An Object holds only what JSON can.
	patch, _ := json.Marshal(operations)
	return patch
}

func (w Writer) cluster() *kube.Cluster { return w.Waiter.Cluster }
