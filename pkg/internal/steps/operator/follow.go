package operator

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// follower takes a Subscription from the installed CSV to the target, one InstallPlan at a time.
type follower struct {
	*Operator

	env          *engine.Env
	offer        offer
	subscription object.Ref
	// installed is nil before the first CSV.
	installed *object.Object
	// pins holds the versions at which the file pins the namespace's other operators, by their packages.
	pins map[string]string
	// isHeld says that the Subscription has manual approval only until its first plan has been looked at.
	isHeld bool
}

func (f follower) run(ctx context.Context) (_ report.Outputs, err error) {
	csv, last := f.installed, ""
	if csv != nil {
		last = csv.GetName()
	}
	for {
		if err := f.remindOf(ctx, csv); err != nil {
			return nil, err
		}
		switch arrived := csv != nil && !isReplaced(csv) && compareVersions(versionOf(csv), f.offer.target.Version) >= 0; {
		case arrived && (!f.env.Wait || ready.Judge(csv).Ready):
			if err = f.awaitDependencies(ctx, csv); err == nil {
				err = f.awaitCRDs(ctx, csv)
			}
			return outputs(entry{Name: last, Version: versionOf(csv)}, f.offer.channel), err
		case !arrived:
			var plan object.Ref
			if last, plan, err = f.approveNext(ctx, last); err != nil {
				return nil, err
			}
			// Even without waiting, each plan on the way needs its approval.
			if !f.env.Wait && last == f.offer.target.Name {
				return outputs(f.offer.target, f.offer.channel), nil
			}
			if _, err := f.until(ctx, plan, planCompletes); err != nil {
				return nil, err
			}
		}
		if csv, err = f.until(ctx, object.NewRef(object.CSV, f.spec.Namespace, last), csvSettles); err != nil {
			return nil, err
		}
	}
}

// until waits for one object to meet a rule, and returns it as it then was.
func (f follower) until(ctx context.Context, ref object.Ref, rule ready.Rule) (met *object.Object, err error) {
	err = f.env.Waiter.Until(ctx, await.Goal{Object: object.Named(ref, ""), Rule: func(obj *object.Object) ready.Verdict {
		met = obj
		return rule(obj)
	}})
	return met, err
}

// awaitCRDs returns once later steps can use the operator's kinds.
func (f follower) awaitCRDs(ctx context.Context, csv *object.Object) error {
	if !f.env.Wait {
		return nil
	}
	crds, err := ownedCRDs(ctx, f.env.Cluster, csv)
	if err == nil {
		err = f.env.Waiter.Ready(ctx, crds)
	}
	if err != nil {
		return err
	}
	return f.env.Cluster.AwaitAPIs(ctx, crds)
}

// ownedCRDs returns none to a user who may not read them: OLM has checked them for the CSV to succeed.
func ownedCRDs(ctx context.Context, cluster *kube.Cluster, csv *object.Object) ([]*object.Object, error) {
	var refs []object.Ref
	for _, owned := range object.Maps(csv.Object, "spec", "customresourcedefinitions", "owned") {
		name, _ := owned["name"].(string)
		// A CRD is listed once for each of its versions.
		if ref := object.NewRef(object.CRD, "", name); !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	crds, err := cluster.Existing(ctx, refs)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return crds, err
}
