package terraform

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// gardenerFinalizer is on objects that Gardener's Terraformer has used, until a destroy succeeds.
const gardenerFinalizer = "gardener.cloud/terraformer"

// unreported keeps the launcher's own objects out of the report, whose changes are Terraform's.
func unreported(ctx context.Context) context.Context {
	return progress.WithListener(ctx, func(event progress.Event) {
		if event.Kind != progress.KindChanged {
			progress.Emit(ctx, event)
		}
	})
}

// write replaces the content of objects whole, so that a file that left the
// folder leaves the ConfigMap, whoever put it there. Others' metadata stays.
func (r *run) write(ctx context.Context, objects []*object.Object) error {
	writer := r.env.Writer()
	edits, err := writer.Edits(ctx, objects)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		edit.Replace = true
		if live, desired := edit.Live, edit.Desired; live != nil {
			desired.SetLabels(merged(live.GetLabels(), desired.GetLabels()))
			desired.SetAnnotations(merged(live.GetAnnotations(), desired.GetAnnotations()))
			desired.SetFinalizers(live.GetFinalizers())
			desired.SetOwnerReferences(live.GetOwnerReferences())
			if desired.GetKind() == "ServiceAccount" { // it has no content but what others add
				edit.Unchanged = true
			}
		}
	}
	return writer.Apply(unreported(ctx), edits)
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// discard removes the launcher's own objects without reporting them.
func discard(ctx context.Context, env *engine.Env, wait bool, refs ...object.Ref) error {
	return remove(unreported(ctx), env, wait, refs...)
}

func remove(ctx context.Context, env *engine.Env, wait bool, refs ...object.Ref) error {
	live, err := env.Cluster.Existing(ctx, refs)
	if err != nil {
		return err
	}
	for _, obj := range live {
		if finalizers := obj.GetFinalizers(); slices.Contains(finalizers, gardenerFinalizer) {
			obj.SetFinalizers(slices.DeleteFunc(finalizers, func(name string) bool { return name == gardenerFinalizer }))
			if err := update(ctx, env.Cluster, obj); err != nil {
				return err
			}
		}
	}
	guard := env.Guard()
	guard.Temporary = true
	removal, err := guard.Plan(ctx, live)
	if err != nil {
		return err
	}
	return removal.Execute(ctx, wait)
}

func update(ctx context.Context, cluster *kube.Cluster, obj *object.Object) error {
	client, err := cluster.Client(ctx, obj.GroupVersionKind(), obj.GetNamespace())
	if err == nil {
		_, err = client.Update(ctx, obj, metav1.UpdateOptions{FieldManager: kube.FieldManager})
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", object.RefOf(obj), err)
	}
	return nil
}
