package apply

import (
	"context"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// markKept marks the fields that keep their live value although the input has another, or has dropped them.
// It is the whole list of what is not drift, which docs/drift.md repeats.
func (u *update) markKept(ctx context.Context) error {
	for _, pointer := range u.ignored {
		u.keepAt(pointer)
	}
	if note := u.fields.child("metadata").child("annotations").child(ReplacedAnnotation); note != nil && u.edit.Borrowed {
		note.kept = true
	}
	u.keepFilledPlaceholders()
	u.keepControllersAdditions()
	u.keepChangesOfHooks()
	u.keepWhatAnUpgradeWould()
	u.keepInjectedBundles()
	u.keepAggregatedRules()
	u.keepGrownClaim()
	return u.keepAutoscaledReplicas(ctx)
}

// keepAt keeps the field at a JSON pointer. If the live object lacks it, it is taken out of the input.
func (u *update) keepAt(pointer string) {
	live, parent, name := u.locate(pointer)
	if live != nil {
		live.kept = true
	} else {
		delete(parent, name)
	}
}

// locate returns the live field for a JSON pointer into the input, and the input's map that has that name, if any.
// An index counts the input's items, since others may have put theirs in between.
func (u *update) locate(pointer string) (live *field, parent map[string]any, name string) {
	parsed, err := jsonpointer.New(pointer)
	if err != nil {
		return nil, nil, ""
	}
	var input any = u.input.Object
	live = u.fields
	for _, name = range parsed.DecodedTokens() {
		items, _ := input.([]any)
		parent, _ = input.(map[string]any)
		input = parent[name]
		index, err := strconv.Atoi(name)
		isIndex := err == nil && index >= 0
		switch {
		case live == nil:
		case isIndex && index < len(items):
			input, live = items[index], live.match(items)[index]
		case isIndex && index < len(live.children) && live.children[index].name() == "":
			live = live.children[index]
		default:
			live = live.child(name)
		}
	}
	return live, parent, name
}

// adopting reports whether the plugin takes the object over.
func (u *update) adopting() bool {
	return !u.sameInput && u.edit.Inherits == "" && len(u.previous)+len(u.ownEntries()) == 0
}

// keepControllersAdditions keeps what a controller has added within an atomic field, such as
// a key in a Service's selector, as long as the input is known not to have changed that field.
func (u *update) keepControllersAdditions() {
	if !u.adopting() && len(u.previous) == 0 {
		return
	}
	u.fields.walk(u.input.Object, func(value any, live *field) bool {
		changed := slices.ContainsFunc(live.earlier, func(earlier any) bool { return !reflect.DeepEqual(earlier, value) })
		if live.atomic && live.takenFrom(u.Manager) && !u.takenByHand(live) && !changed {
			live.kept = live.kept || (contains(value, live.value) && !contains(live.value, value))
		}
		return !live.atomic
	})
}

func (u *update) keepChangesOfHooks() {
	if u.DuringHooks == nil {
		return
	}
	u.fields.each(func(live *field) {
		live.kept = live.kept || (live.atomic && live.takenFrom(u.Manager) &&
			!slices.ContainsFunc(live.owners, func(owner *metav1.ManagedFieldsEntry) bool {
				return owner.Time == nil || !u.DuringHooks(owner.Time.Time)
			}))
	})
}

// keepWhatAnUpgradeWould keeps the fields that Edit.Upgrade does not set, or sets to their live value.
func (u *update) keepWhatAnUpgradeWould() {
	if u.edit.Upgrade == nil {
		return
	}
	upgrade := normalize(u.edit.Upgrade, u.statusIsSubresource).Object
	overruled := map[*field]bool{}
	u.fields.walk(upgrade, func(value any, live *field) bool {
		overruled[live] = !contains(value, live.value)
		return true
	})
	u.fields.walk(u.input.Object, func(value any, live *field) bool {
		if fields, isMap := value.(map[string]any); isMap && !live.atomic {
			for name := range fields {
				if live.child(name) == nil && !overruled[live] {
					delete(fields, name)
				}
			}
		}
		live.kept = live.kept || (!overruled[live] && !contains(value, live.value))
		return true
	})
}

// keepInjectedBundles keeps the CA bundle that an injector has put in place of a dummy, or was asked for.
func (u *update) keepInjectedBundles() {
	if object.IsCustom(u.input) {
		return
	}
	pointers := []string{"/spec/caBundle", "/spec/conversion/webhook/clientConfig/caBundle"}
	for i := range object.Maps(u.input.Object, "webhooks") {
		pointers = append(pointers, fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i))
	}
	var asked bool
	for annotation := range u.input.GetAnnotations() {
		asked = asked || strings.Contains(annotation, "/inject-")
	}
	for _, pointer := range pointers {
		own, _ := valueAt(u.input.Object, pointer).(string)
		bundle, _ := base64.StdEncoding.DecodeString(own)
		if live, _, _ := u.locate(pointer); live.takenFrom(u.Manager) &&
			(asked || !strings.Contains(string(bundle), "BEGIN CERTIFICATE")) {
			live.kept = true
		}
	}
}

func (u *update) keepAggregatedRules() {
	if object.KindOf(u.input) != object.ClusterRole {
		return
	}
	rules, was := u.fields.child("rules"), u.fields.child("aggregationRule")
	if u.input.Object["aggregationRule"] != nil {
		u.keepAt("/rules")
	} else if rules != nil && was != nil && was.has(isWritten) {
		// The rights that were aggregated go with the rule.
		rules.written, rules.filled = true, false
	}
}

// keepGrownClaim keeps the size to which someone else has expanded a PersistentVolumeClaim, which cannot shrink.
func (u *update) keepGrownClaim() {
	const pointer = "/spec/resources/requests/storage"
	live, _, _ := u.locate(pointer)
	if object.KindOf(u.input) != object.PersistentVolumeClaim || !live.takenFrom(u.Manager) {
		return
	}
	asked, askedErr := resource.ParseQuantity(fmt.Sprint(valueAt(u.input.Object, pointer)))
	found, foundErr := resource.ParseQuantity(fmt.Sprint(live.value))
	live.kept = live.kept || (askedErr == nil && foundErr == nil && found.Cmp(asked) > 0)
}

// keepAutoscaledReplicas keeps the replicas that an autoscaler has set, or that the input hands over to one.
func (u *update) keepAutoscaledReplicas(ctx context.Context) error {
	live, asked := u.fields.child("spec").child("replicas"), valueAt(u.input.Object, "/spec/replicas")
	if live == nil || live.kept || contains(asked, live.value) || (asked == nil && !live.written) {
		return nil
	}
	// Going to zero is how a person stops a workload, and its autoscaler with it.
	if asked == int64(0) && !u.sameInput &&
		(live.ownedBy(u.Manager) || (len(live.earlier) > 0 && !slices.Contains(live.earlier, asked))) {
		return nil
	}
	ref := object.RefOf(u.input)
	// An autoscaler leaves a workload at zero replicas alone, unless a controller such as KEDA runs it.
	paused := live.value == int64(0)
	if asked == nil && !paused && u.WillBeScaled != nil && u.WillBeScaled(ref) {
		live.kept = true
		return nil
	}
	kind := schema.GroupVersionKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	autoscalers, err := u.cluster().List(ctx, kind, ref.Namespace, metav1.ListOptions{})
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("looking for its autoscaler: %w", err)
	}
	live.kept = slices.ContainsFunc(autoscalers, func(autoscaler *object.Object) bool {
		return object.Scales(autoscaler, ref) && (!paused || len(autoscaler.GetOwnerReferences()) > 0) &&
			(u.Deleting == nil || !u.Deleting(object.RefOf(autoscaler)))
	})
	return nil
}
