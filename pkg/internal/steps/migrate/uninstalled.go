package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// copiedAnnotation marks Helm 2's newest revision once Helm 3 has the release, since `helm uninstall` leaves no trace
// in Helm 3's storage. Tiller drops it when it changes the revision.
const copiedAnnotation = object.Prefix + "copied"

func (r *Release) newest() storedRevision { return r.stored[len(r.stored)-1] }

// markCopied only warns if it fails: migrating takes no right to change Tiller's revisions.
func (r *Release) markCopied(ctx context.Context, cluster *kube.Cluster) {
	old := r.newest()
	if old.wasCopied {
		return
	}
	client, err := cluster.Client(ctx, old.ref.GroupKind().WithVersion("v1"), old.ref.Namespace)
	if err == nil {
		mark := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:"1"}}}`, old.version, copiedAnnotation)
		_, err = client.Patch(ctx, old.ref.Name, types.MergePatchType, mark,
			metav1.PatchOptions{FieldManager: kube.FieldManager})
	}
	if err != nil {
		progress.Warn(ctx, "%s cannot be marked as migrated, so it would be migrated again after a `helm uninstall`: %v",
			old.ref, err)
	}
}

// respectUninstall leaves nothing to copy of a release that Helm 3 has had and has uninstalled. If its objects are
// still there, Helm 3 may only have lost its revisions, and then Helm 2's are the last ones.
func (r *Release) respectUninstall(ctx context.Context, env *engine.Env, lacking *difference) (*difference, error) {
	if !lacking.hasNoCopy || !r.newest().wasCopied || env.Force {
		warnIfUnfinished(ctx, lacking.newest)
		return lacking, nil
	}
	objects, err := object.ParseStored(r.newest().ref.String(), []byte(lacking.newest.Manifest))
	if err != nil {
		return nil, err
	}
	refs := object.RefsOf(slices.DeleteFunc(objects, remove.HasKeepPolicy))
	for i := range refs {
		refs[i].Namespace = cmp.Or(refs[i].Namespace, r.Namespace)
	}
	live, err := env.Cluster.Existing(ctx, refs)
	if err != nil {
		return nil, err
	}
	for _, obj := range live {
		if obj.GetDeletionTimestamp() == nil && !remove.HasKeepPolicy(obj) {
			return nil, fmt.Errorf("it was migrated and Helm 3 no longer has it, but %s is still there; --force would "+
				"migrate it again, and `kubectl delete configmaps,secrets -n %s -l OWNER=TILLER,NAME=%s` makes Helm 2 forget it",
				object.RefOf(obj), r.newest().ref.Namespace, r.Name)
		}
	}
	progress.Warn(ctx, "Helm 3 has uninstalled it since its migration, so it is not copied again")
	return &difference{isUninstalled: true}, nil
}
