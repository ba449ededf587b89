package apply

import (
	"context"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// askForDefaults returns what the server makes of the live object when it has only the fields that inputs name.
//
// A default outlives the field that it came from: serviceAccount outlives serviceAccountName, rollingUpdate the
// strategy's type, and a NetworkPolicy's policyTypes its rules. managedFields do not tell defaults from what
// was allocated or added by others, but this dry run does: a field that comes back with its value is a default.
//
// The object may not be valid without some field that others have changed; then those are left in. The result
// is nil if the server refuses that too, as it does for a Job, a Pod or a bound claim. Then every field stays.
func (u *update) askForDefaults(ctx context.Context) (*object.Object, error) {
	isInput := func(f *field) bool { return (f.named && !f.filled) || f.written }
	isOthers := func(f *field) bool { return f.takenFrom(u.Manager) && !slices.ContainsFunc(f.owners, IsInstaller) }
	reply, err := u.dryRunWith(ctx, isInput)
	if reply == nil && err == nil && u.fields.child("spec") != nil && u.fields.child("spec").has(isOthers) {
		return u.dryRunWith(ctx, func(f *field) bool { return isInput(f) || isOthers(f) })
	}
	return reply, err
}

// dryRunWith returns the reply to a write of only the chosen fields, or nil if the server refuses it.
func (u *update) dryRunWith(ctx context.Context, chosen func(*field) bool) (*object.Object, error) {
	u.fields.each(func(f *field) { f.sent = chosen(f) })
	bare, _ := only(u.fields, chosen).(map[string]any)
	for _, name := range []string{"metadata", "status"} {
		if value, found := u.live.Object[name]; found {
			bare[name] = value
		}
	}
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: u.Manager}
	for delay := retry.Backoff().DelayFunc(); ; {
		reply, err := u.client.Patch(progress.Muted(ctx), u.live.GetName(), types.JSONPatchType,
			replacement(u.live.Object, bare), options)
		switch {
		case err == nil:
			return reply, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case u.dryRun != nil || !strings.Contains(err.Error(), "failed calling webhook"):
			return nil, nil
		}
		// The write that follows would wait for this webhook too.
		progress.Waiting(ctx, "a webhook: %v", err)
		if retry.Pause(ctx, delay()) != nil {
			return nil, err
		}
	}
}

// only returns a live value with just the chosen fields.
func only(live *field, chosen func(*field) bool) any {
	if live.atomic {
		return live.value
	}
	fields, items := map[string]any{}, []any{}
	for _, child := range live.children {
		if isDefaultedKey(live, child) || child.has(chosen) {
			value := only(child, chosen)
			fields[child.name()], items = value, append(items, value)
		}
	}
	if _, isList := live.value.([]any); isList {
		return items
	}
	return fields
}

// markDefaults marks the live fields that askForDefaults got back.
func (u *update) markDefaults(reply *object.Object) {
	root := u.fields
	root.walk(reply.Object, func(value any, live *field) bool {
		// The server gives a node port back only while its port has the same name.
		if live == root.child("metadata") || live == root.child("status") || live.name() == "nodePort" {
			return false
		}
		live.defaulted = reflect.DeepEqual(value, live.value) &&
			!live.has(func(f *field) bool { return f.sent && !f.named && !f.written })
		return true
	})
}
