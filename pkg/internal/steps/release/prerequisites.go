package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// appliedByAnnotation names the release whose crds/, or the crdsOnly step, that last changed an object.
const appliedByAnnotation = object.Prefix + "applied-by"

// prerequisites previews what goes before the manifest and is no part of it: the namespace's labels, and CRDs.
// Those may be new to the cluster without a new chart too, since helm upgrade leaves them alone.
func (r *Release) prerequisites(
	ctx context.Context,
	env *engine.Env,
	crds []*object.Object,
	newChart, mayBeNew bool,
) ([]*apply.Edit, error) {
	writer := r.writer(env)
	writer.DropUnknownFields = true // As Helm, which never validates crds/.
	var edits []*apply.Edit
	if len(r.spec.NamespaceLabels)+len(r.spec.NamespaceAnnotations) > 0 {
		ref := object.Ref{Kind: object.Namespace, Name: r.spec.Namespace}
		live, err := env.Cluster.Get(ctx, ref)
		if err != nil {
			return nil, err
		}
		if live != nil {
			edits = append(edits, &apply.Edit{Desired: r.decorate(object.Named(ref, "v1")), Live: live})
		}
	}
	apis, err := env.Cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	for _, crd := range crds {
		apis.Place(crd, r.spec.Namespace)
	}
	crdEdits, err := writer.Edits(ctx, crds)
	// Charts often carry an old copy of another's CRD, whose schema would prune that one's data.
	crdEdits = slices.DeleteFunc(crdEdits, func(edit *apply.Edit) bool {
		if edit.Live == nil || r.spec.TakeOwnership || !r.isAnothers(edit.Live) {
			return false
		}
		progress.Warn(ctx, "leaving %s as it is: it is %s", object.RefOf(edit.Live), describeOwner(edit.Live))
		return true
	})
	// Where two charts have different copies, only a new revision applies its own, or no run would end unchanged.
	crdEdits = slices.DeleteFunc(crdEdits, func(edit *apply.Edit) bool {
		return !newChart && appliedBy(edit.Live) != "" && appliedBy(edit.Live) != env.Owner
	})
	for _, edit := range crdEdits {
		edit.Tracked, edit.Changed = true, mayBeNew
		if last := appliedBy(edit.Live); last != "" {
			object.Annotate(edit.Desired, appliedByAnnotation, last)
		}
	}
	if edits = append(edits, crdEdits...); err == nil {
		err = writer.Preview(ctx, edits)
	}
	for _, edit := range crdEdits {
		if !edit.Unchanged {
			object.Annotate(edit.Desired, appliedByAnnotation, env.Owner)
		}
	}
	if err != nil && len(crds) > 0 {
		return nil, fmt.Errorf("%w\nUse %s to leave the chart's CRDs alone", err, settings.Enabled(ctx, "skipCRDs"))
	}
	return edits, err
}

func appliedBy(live *object.Object) string {
	if live == nil {
		return ""
	}
	return live.GetAnnotations()[appliedByAnnotation]
}

// isFromCRDsOnly tells by the Owner: releases and crdsOnly steps alone set the annotation.
func isFromCRDsOnly(live *object.Object) bool {
	return appliedBy(live) != "" && !strings.HasPrefix(appliedBy(live), "release/")
}

func (r *Release) applyPrerequisites(ctx context.Context, env *engine.Env, edits []*apply.Edit) error {
	writer := r.writer(env)
	writer.DropUnknownFields = true
	return writer.Apply(ctx, edits)
}
