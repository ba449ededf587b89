package apply

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// wanted returns what to write: the desired object, with the live value of every field that is someone else's.
func (w Writer) wanted(ctx context.Context, edit *Edit) (*object.Object, error) {
	desired, live := Normalize(edit.Desired), edit.Live
	if live == nil {
		return desired, nil
	}
	foreign := injectedBundles(desired, live)
	if w.Ignore != nil {
		foreign = append(foreign, w.Ignore(object.RefOf(desired))...)
	}
	if _, aggregated := desired.Object["aggregationRule"]; aggregated {
		foreign = append(foreign, "/rules")
	}
	if replicas := valueAt(desired, "/spec/replicas"); replicas != nil && compare(replicas, valueAt(live, "/spec/replicas")) != same {
		scaled, err := w.autoscaled(ctx, live)
		if err != nil {
			return nil, err
		}
		if scaled {
			foreign = append(foreign, "/spec/replicas")
		}
	}
	for _, path := range foreign {
		keepLive(desired, live.DeepCopy(), path)
	}
	return desired, nil
}

func (w Writer) autoscaled(ctx context.Context, obj *object.Object) (bool, error) {
	kind := schema.GroupVersionKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}
	autoscalers, err := w.cluster().List(ctx, kind, obj.GetNamespace(), metav1.ListOptions{})
	if err != nil && !apierrors.IsForbidden(err) {
		return false, fmt.Errorf("looking for an autoscaler of %s: %w", object.RefOf(obj), err)
	}
	// An autoscaler leaves a workload that was scaled to zero alone, so that is nobody's doing but a person's.
	paused := valueAt(obj, "/spec/replicas") == int64(0)
	return slices.ContainsFunc(autoscalers, func(autoscaler *object.Object) bool {
		return (!paused || len(autoscaler.GetOwnerReferences()) > 0) &&
			object.String(autoscaler, "spec", "scaleTargetRef", "kind") == obj.GetKind() &&
			object.String(autoscaler, "spec", "scaleTargetRef", "name") == obj.GetName()
	}), nil
}

// injectedBundles returns the paths of the CA bundles that an injector fills in.
func injectedBundles(desired, live *object.Object) []string {
	if object.IsCustom(desired) {
		return nil
	}
	paths := []string{"/spec/caBundle", "/spec/conversion/webhook/clientConfig/caBundle"}
	for i := range object.Maps(desired.Object, "webhooks") {
		paths = append(paths, fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i))
	}
	var asked bool
	for annotation := range desired.GetAnnotations() {
		asked = asked || strings.Contains(annotation, "/inject-")
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		own, _ := valueAt(desired, path).(string)
		bundle, _ := base64.StdEncoding.DecodeString(own)
		return valueAt(live, path) == nil || (!asked && strings.Contains(string(bundle), "BEGIN CERTIFICATE"))
	})
}

func valueAt(obj *object.Object, path string) any {
	pointer, err := jsonpointer.New(path)
	if err != nil {
		return nil
	}
	value, _, _ := pointer.Get(obj.Object)
	return value
}

// keepLive gives desired the live value at path, or none if live has none.
func keepLive(desired, live *object.Object, path string) {
	pointer, err := jsonpointer.New(path)
	if err != nil {
		return
	}
	tokens := pointer.DecodedTokens()
	value := valueAt(live, path)
	parent, inMap := valueAt(desired, path[:strings.LastIndex(path, "/")]).(map[string]any)
	if inMap && value == nil {
		delete(parent, tokens[len(tokens)-1])
	} else if value != nil {
		// Where desired lacks the parent, it does not set the field anyway.
		_, _ = pointer.Set(desired.Object, value)
	}
}
