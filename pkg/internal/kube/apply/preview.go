package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
)

// Preview sets the Result and Unchanged of each edit. It asks the server only
// where a local comparison leaves doubt, and fails on what Apply is sure to fail on.
func (w Writer) Preview(ctx context.Context, edits []*Edit) error {
	refusals, err := parallel.Map(edits, func(edit *Edit) (error, error) { return w.previewOne(ctx, edit) })
	if err != nil {
		return err
	}
	var errs []error
	for i, refusal := range refusals {
		switch ref := object.RefOf(edits[i].Desired); {
		case refusal == nil:
		case w.willRecur(refusal, edits[i], edits):
			errs = append(errs, fmt.Errorf("%s: %w", ref, refusal))
		case w.ReadOnly && strings.Contains(refusal.Error(), "denied the request"):
			progress.Warn(ctx, "%s would be refused now: %v", ref, refusal)
		}
	}
	return errors.Join(errs...)
}

// previewOne returns the server's refusal apart from other errors. After one, the Result is an estimate.
func (w Writer) previewOne(ctx context.Context, edit *Edit) (refusal, err error) {
	desired, err := w.wanted(ctx, edit)
	if err != nil {
		return nil, err
	}
	edit.Result = desired
	likeness := different
	if edit.Live != nil {
		if edit.Live.GetDeletionTimestamp() != nil {
			return nil, nil
		}
		lostFields := edit.Previous != nil && !reflect.DeepEqual(edit.Previous.Object, edit.Desired.Object)
		if likeness = compare(desired.Object, edit.Live.Object); likeness == same && (edit.Thorough || lostFields || edit.Method == Replace) {
			likeness = unsure
		}
		if likeness == same {
			edit.Result, edit.Unchanged = edit.Live, true
			return nil, nil
		}
	}

	result, refusal := w.write(ctx, edit, desired.DeepCopy(), []string{metav1.DryRunAll})
	switch {
	case ctx.Err() != nil:
		return nil, errors.Join(refusal, context.Cause(ctx))
	case edit.Unread && refusal != nil:
		return w.previewRefused(ctx, edit, refusal)
	case edit.Live == nil:
		// What was asked for reads better than the server's copy, which is full of defaults.
		return refusal, nil
	case refusal == nil:
		edit.Result, edit.Unchanged = result, Equal(edit.Live, result)
	default:
		edit.Result = Overlay(edit.Live, desired)
		edit.Unchanged = likeness == unsure && !edit.Thorough && edit.Previous == nil && !isRejection(refusal)
	}
	if edit.Unchanged {
		edit.Result, refusal = edit.Live, nil
	}
	return refusal, nil
}

// previewRefused reads an Unread object after all. Any refusal may hide that it exists, since the server checks that last.
func (w Writer) previewRefused(ctx context.Context, edit *Edit, first error) (refusal, err error) {
	live, err := w.cluster().Live(ctx, []*object.Object{edit.Desired})
	if err != nil || live[0] == nil {
		return first, err
	}
	edit.Live, edit.Unread = live[0], false
	return w.previewOne(ctx, edit)
}

// willRecur reports whether the real write would be refused as the dry run was.
// Admission may depend on anything that is written before it, so that never counts.
func (w Writer) willRecur(refusal error, edit *Edit, all []*Edit) bool {
	kind := edit.Desired.GroupVersionKind()
	var unknown *kube.UnknownKindError
	var status *apierrors.StatusError
	switch {
	case apierrors.IsForbidden(refusal):
		message := refusal.Error()
		return !w.ReadOnly && (strings.Contains(message, `" cannot `) || strings.Contains(message, "attempting to grant RBAC"))
	case slices.ContainsFunc(all, func(other *Edit) bool { return !other.Unchanged && defines(other.Desired, kind.Group, kind.Kind) }):
		return false
	case errors.As(refusal, &unknown):
		// An earlier run may have written the CRD a moment ago.
		return !w.Provisional && !slices.ContainsFunc(kube.DefinedBy(Results(all)), func(served kube.Resource) bool {
			return served.GroupVersion().WithKind(served.Kind) == kind
		})
	case apierrors.IsNotFound(refusal) && errors.As(refusal, &status):
		missing := status.ErrStatus.Details
		return missing != nil && missing.Kind == "namespaces" && !w.Provisional && missing.Name != w.NewNamespace &&
			!slices.ContainsFunc(all, func(other *Edit) bool {
				return object.RefOf(other.Desired) == object.Ref{Kind: object.Namespace, Name: missing.Name}
			})
	case IsUnknownField(refusal):
		return !w.Provisional || !object.IsCustom(edit.Desired)
	default:
		return isRejection(refusal) && (!w.Provisional || (edit.Live == nil && !object.IsCustom(edit.Desired)))
	}
}

// isRejection reports whether the server's own validation found fault with an object.
func isRejection(err error) bool {
	if strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request") {
		return false
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		strings.Contains(err.Error(), "failed to create typed patch object") || strings.Contains(err.Error(), "failed to convert new object")
}

// IsUnknownField reports whether the server refused an object for a field that it does not know.
func IsUnknownField(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "strict decoding error") || strings.Contains(err.Error(), "field not declared in schema"))
}

func defines(crd *object.Object, group, kind string) bool {
	return object.KindOf(crd) == object.CRD && object.String(crd, "spec", "group") == group && object.String(crd, "spec", "names", "kind") == kind
}
