package apply

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// establishing is twice what a control plane of several servers takes to establish a CRD.
const establishing = 10 * time.Second

// awaitCRDs returns once the kinds that the CRDs define can be used.
func (w Writer) awaitCRDs(ctx context.Context, crds []*object.Object) error {
	waiter := w.Waiter
	waiter.Exempt = nil
	usual, cancel := context.WithTimeout(ctx, establishing)
	defer cancel()
	err := waiter.Ready(usual, crds)
	if err != nil && usual.Err() != nil && ctx.Err() == nil {
		if err = parallel.Each(crds, func(crd *object.Object) error { return w.nudge(ctx, crd) }); err == nil {
			err = waiter.Ready(ctx, crds)
		}
	}
	if err != nil {
		return err
	}
	return w.cluster().AwaitAPIs(ctx, crds)
}

// nudge touches a CRD that is not established. An API server that has restarted
// halfway through establishing one comes back to it after a change, or after five minutes.
func (w Writer) nudge(ctx context.Context, crd *object.Object) error {
	live, err := w.cluster().Get(ctx, object.RefOf(crd))
	if err != nil || live == nil || object.Condition(live, "Established").Status == metav1.ConditionTrue {
		return err
	}
	client, err := w.cluster().Client(ctx, live.GroupVersionKind(), "")
	if err != nil {
		return err
	}
	for _, value := range []string{`""`, "null"} {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"%snudge":%s}}}`, object.Prefix, value)
		if _, err := client.Patch(ctx, live.GetName(), types.MergePatchType, patch,
			metav1.PatchOptions{FieldManager: w.Manager}); err != nil {
			return fmt.Errorf("touching %s: %w", object.RefOf(live), err)
		}
	}
	return nil
}
