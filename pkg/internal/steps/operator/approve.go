package operator

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// maxNewPlans is more than one because OLM, in the middle of a resolution, can write the old status back.
const maxNewPlans = 5

// refusedError says that a plan was not approved, and why.
type refusedError struct {
	plan object.Ref
	why  error
}

func (e *refusedError) Error() string { return fmt.Sprintf("not approving %s: %v", e.plan, e.why) }

// approveNext waits for OLM's plan for the CSV after last, and approves it if it may.
func (f follower) approveNext(ctx context.Context, last string) (csv string, plan object.Ref, err error) {
	for range maxNewPlans {
		if err := f.awaitPlan(ctx, last); err != nil {
			return "", plan, err
		}
		var approved *subscription
		err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
			switch here, err := readSite(ctx, f.env.Cluster, f.spec.Namespace, f.spec.Package); {
			case err != nil || here.own == nil || !plansBeyond(last)(here.own.Object).Ready:
				return err
			case here.needsNewPlan():
				return here.own.askForNewPlan(ctx, f.env.Cluster)
			default:
				approved = here.own
				return f.approve(ctx, here)
			}
		})
		if err != nil {
			return "", plan, err
		}
		if approved != nil {
			return approved.currentCSV, object.NewRef(object.InstallPlan, f.spec.Namespace, approved.plan), nil
		}
	}
	return "", plan, fmt.Errorf("OLM keeps %s waiting for a plan that is out of date; run this again", f.subscription)
}

// approve approves the part of the Subscription's plan that was asked for.
func (f follower) approve(ctx context.Context, here *site) error {
	plan, csv := here.plan(), here.own.currentCSV
	if plan == nil || isApproved(plan) {
		return f.stopHolding(ctx, here.own)
	}
	unwanted, err := f.unwanted(here, plan, f.env.Force)
	if err == nil && f.spec.Version != "" {
		err = f.offer.checkLeadsToPin(csv)
	}
	if err == nil {
		err = here.checkPins(plan, unwanted, f.pins)
	}
	if err != nil {
		return &refusedError{object.RefOf(plan), err}
	}
	if err := f.stopHolding(ctx, here.own); err != nil {
		return err
	}
	if len(unwanted) > 0 {
		if plan, err = leaveOut(ctx, f.env.Cluster, plan, unwanted); err != nil {
			return err
		}
		csv += ", without " + strings.Join(unwanted, ", ")
	}
	bundles := bundlesIn(plan)
	for _, b := range bundles {
		if here.movesPinned(b) {
			here.warnOfMove(ctx, b)
		}
	}
	progress.Note(ctx, "approving the plan for %s", csv)
	names := slices.DeleteFunc(stringsAt(plan, "spec", "clusterServiceVersionNames"), func(name string) bool {
		return !includes(bundles, name)
	})
	approval := patchFields{"approved": true, "clusterServiceVersionNames": append([]string{}, names...)}
	if _, err := patch(ctx, f.env.Cluster, plan, patchFields{"spec": approval}); err != nil {
		return fmt.Errorf("approving %s: %w", object.RefOf(plan), err)
	}
	progress.Changed(ctx, object.RefOf(plan).Change(report.Configured))
	return nil
}

// leaveOut takes the steps for some CSVs out of a plan's status, which is what OLM carries out.
func leaveOut(ctx context.Context, cluster *kube.Cluster, plan *object.Object, csvs []string) (*object.Object, error) {
	rest := func(list, csvKey string) []patchFields {
		return slices.DeleteFunc(object.Maps(plan.Object, "status", list), func(item patchFields) bool {
			csv, _ := item[csvKey].(string)
			return slices.Contains(csvs, csv)
		})
	}
	shorter, err := patch(ctx, cluster, plan, patchFields{
		"metadata": patchFields{"resourceVersion": plan.GetResourceVersion()},
		"status":   patchFields{"plan": rest("plan", "resolving"), "bundleLookups": rest("bundleLookups", "identifier")},
	}, "status")
	if err != nil {
		return nil, fmt.Errorf("taking %s out of %s: %w", strings.Join(csvs, ", "), object.RefOf(plan), err)
	}
	return shorter, nil
}

// patchFields is a part of a merge patch.
type patchFields = map[string]any

func patch(
	ctx context.Context,
	cluster *kube.Cluster,
	obj *object.Object,
	change patchFields,
	subresource ...string,
) (*object.Object, error) {
	text, err := json.Marshal(change)
	if err != nil {
		return nil, err
	}
	client, err := cluster.Client(ctx, obj.GroupVersionKind(), obj.GetNamespace())
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, obj.GetName(), types.MergePatchType, text,
		metav1.PatchOptions{FieldManager: kube.FieldManager}, subresource...)
}
