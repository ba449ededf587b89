package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// Preview sets the Result and Unchanged of each edit. Unless an object plainly
// matches, it asks the server, and fails on what Apply is sure to fail on.
func (w Writer) Preview(ctx context.Context, edits []*Edit) error {
	refusals, err := parallel.Map(edits, func(edit *Edit) (error, error) { return w.previewOne(ctx, edit) })
	if err != nil {
		return err
	}
	var errs []error
	for i, refusal := range refusals {
		switch ref := object.RefOf(edits[i].Desired); {
		case refusal == nil, w.Placeholder != "" && strings.Contains(refusal.Error(), w.Placeholder):
		case w.willRecur(refusal, edits[i], edits):
			errs = append(errs, fmt.Errorf("%s: %w", ref, refusal))
		case w.ReadOnly && (strings.Contains(refusal.Error(), "denied the request") ||
			errors.Is(refusal, errNeedsRecreation)):
			progress.Warn(ctx, "%s would be refused now: %v", ref, refusal)
		}
	}
	return errors.Join(errs...)
}

// previewOne returns the server's refusal apart from other errors. After one, the Result is an estimate.
func (w Writer) previewOne(ctx context.Context, edit *Edit) (refusal, err error) {
	if edit.Live != nil && edit.Live.GetDeletionTimestamp() != nil {
		edit.Result = normalize(edit.Desired, true)
		return nil, nil
	}
	refusal = w.planRecreation(ctx, edit, w.write(ctx, edit, []string{metav1.DryRunAll}), true)
	switch {
	case ctx.Err() != nil:
		return nil, errors.Join(refusal, context.Cause(ctx))
	case edit.Unread && refusal != nil:
		return w.previewRefused(ctx, edit, refusal)
	case edit.Unchanged && edit.successor == nil && !errors.Is(refusal, errDropped) && !errors.Is(refusal, errUnchanged):
		edit.Result = edit.Live
		return nil, nil
	default:
		edit.Unchanged = false
		return refusal, nil
	}
}

// previewRefused reads an Unread object after all. Any refusal may hide that it exists, since the server checks that
// last.
func (w Writer) previewRefused(ctx context.Context, edit *Edit, first error) (refusal, err error) {
	live, err := w.cluster().Live(ctx, []*object.Object{edit.Desired})
	if err != nil || live[0] == nil {
		return first, err
	}
	edit.Live, edit.Unread = live[0], false
	return w.previewOne(ctx, edit)
}
