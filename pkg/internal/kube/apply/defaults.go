package apply

import (
	"context"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
)

// askForDefaults returns what the server makes of the live object when it has only the fields that inputs name.
//
// A default outlives the field that it came from: serviceAccount outlives serviceAccountName, rollingUpdate the
// strategy's type, and a NetworkPolicy's policyTypes its rules. managedFields do not tell defaults from what
// was allocated or added by others, but this dry run does: a field that comes back with its value is a default.
//
// The result is nil if the server refuses, as it does for a Job, a Pod or a bound claim. Then every field stays.
func (u *update) askForDefaults(ctx context.Context) (*object.Object, error) {
	bare, _ := inputFields(u.fields).(map[string]any)
	for _, name := range []string{"metadata", "status"} {
		if value, found := u.live.Object[name]; found {
			bare[name] = value
		}
	}
	options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: u.Manager}
	for delay := retry.Backoff(); ; {
		reply, err := u.client.Patch(progress.Muted(ctx), u.live.GetName(), types.JSONPatchType, replacement(u.live.Object, bare), options)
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

// inputFields returns a live value with only what the input or an earlier one names.
func inputFields(live *field) any {
	if live.atomic {
		return live.value
	}
	fields, items := map[string]any{}, []any{}
	for _, child := range live.children {
		if isDefaultedKey(live, child) || child.has(func(f *field) bool { return (f.named && !f.filled) || f.written }) {
			value := inputFields(child)
			fields[child.name()], items = value, append(items, value)
		}
	}
	if _, isList := live.value.([]any); isList {
		return items
	}
	return fields
}

// markDefaults marks the live fields that askForDefaults got back.
func markDefaults(root *field, reply *object.Object) {
	root.walk(reply.Object, func(value any, live *field) bool {
		// The server gives a node port back only while its port has the same name.
		if live == root.child("metadata") || live == root.child("status") || live.name() == "nodePort" {
			return false
		}
		live.defaulted = reflect.DeepEqual(value, live.value)
		return true
	})
}
