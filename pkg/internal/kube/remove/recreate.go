package remove

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// CheckRecreation implements apply.RecreationGuard. No flag overrides it: the user has asked for a change, and not for
// a loss.
func (g Guard) CheckRecreation(ctx context.Context, live *object.Object, isPreview bool) error {
	history := g.historyOf(live)
	switch kind := object.KindOf(live); {
	case HoldsData(live):
		return fmt.Errorf("a %s holds data", live.GetKind())
	case kind == object.Namespace, kind == object.CRD:
		return fmt.Errorf("deleting a %s deletes all that it holds", live.GetKind())
	case g.Protected:
		return errors.New("its step is protected")
	case history.Keep || HasKeepPolicy(live):
		return errors.New(KeptByPolicy)
	case history.Origin != Created:
		return errors.New("it was adopted, and the step deletes only what it has created")
	}
	if err := g.checkUsers(ctx, live); err != nil {
		return err
	}
	if err := g.checkDependents(ctx, live); err != nil || isPreview || g.MayDelete == nil {
		return err
	}
	return g.MayDelete([]object.Ref{object.RefOf(live)})
}

func (g Guard) checkUsers(ctx context.Context, live *object.Object) error {
	if g.Others == nil {
		return nil
	}
	uses, err := g.Others.UsesOf(ctx, g.Owner, []*object.Object{live})
	if err == nil && (uses[0].Kind == InInventory || uses[0].Kind == InRelease) {
		return errors.New(cmp.Or(uses[0].Reason, "another step has it too"))
	}
	return err
}

func (g Guard) checkDependents(ctx context.Context, live *object.Object) error {
	if propagationFor(live) == metav1.DeletePropagationOrphan {
		return nil
	}
	g.Pruning, g.AllowDataLoss = true, false
	removal := &Removal{Objects: []*object.Object{live}}
	if err := g.spareCascades(ctx, removal); err != nil || len(removal.Kept) == 0 {
		return err
	}
	return errors.New(WithoutOverride(removal.Kept[0].Reason))
}

// propagationFor orphans what a StatefulSet owns: its pods, its revisions and, under whenDeleted: Delete, its claims.
// The new one adopts them.
func propagationFor(recreated *object.Object) metav1.DeletionPropagation {
	if object.KindOf(recreated) == object.StatefulSet {
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}

// DeleteToRecreate implements apply.RecreationGuard.
func (g Guard) DeleteToRecreate(ctx context.Context, live *object.Object) error {
	if err := deleteOne(ctx, g.Writer.Waiter.Cluster, live, propagationFor(live)); err != nil {
		return err
	}
	return g.Writer.Waiter.Gone(ctx, []*object.Object{live})
}
