package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// awaitConditions waits for the step's waitFor list and collects its outputs. A preview only looks.
func (r *run) awaitConditions(ctx context.Context) error {
	for _, wanted := range r.step.Spec.WaitFor {
		condition, err := ready.ParseCondition(wanted.For)
		if err != nil {
			return fmt.Errorf("waitFor: %w", err)
		}
		met, err := r.awaitCondition(ctx, wanted, condition.Rule)
		if r.result.Ready = r.result.Ready && met; err != nil {
			return err
		}
		if met && wanted.Output != "" {
			outputs := report.Outputs{}
			maps.Copy(outputs, r.outputs)
			outputs[wanted.Output], r.outputs = condition.Value, outputs
		}
	}
	return nil
}

func (r *run) awaitCondition(ctx context.Context, wanted spec.WaitFor, rule ready.Rule) (met bool, err error) {
	typeName, name, _ := strings.Cut(wanted.Object, "/")
	resource, served, err := r.resourceNamed(ctx, typeName)
	switch {
	case err != nil:
		return false, err
	case !served && r.env.DryRun():
		return false, nil
	case !served:
		return false, fmt.Errorf("waitFor: the cluster has no resource type %q", typeName)
	}
	ref := object.Ref{Group: resource.Group, Kind: resource.Kind, Name: name}
	if resource.Namespaced {
		ref.Namespace = cmp.Or(wanted.Namespace, r.step.Namespace)
	}
	judge := func(obj *object.Object) ready.Verdict {
		r.env.Secrets.AddSecrets(obj)
		return rule(obj)
	}
	if r.env.DryRun() {
		live, err := r.env.Cluster.Get(ctx, ref)
		verdict := judge(live)
		if !verdict.Ready && r.result.Action == report.Unchanged {
			r.result.Problems = append(r.result.Problems,
				report.Problem{Object: ref.String(), Namespace: ref.Namespace, Reason: "WaitFor", Message: verdict.Message})
			if r.env.Mode != ShowStatus {
				r.result.Message = cmp.Or(r.result.Message, "apply will wait for "+ref.String())
			}
		}
		return verdict.Ready, err
	}
	err = r.env.Waiter.Until(ctx, await.Goal{Object: object.Named(ref, ""), Rule: judge})
	return err == nil, err
}

// resourceNamed asks the cluster again before it gives up: an operator may have just added the type.
func (r *run) resourceNamed(ctx context.Context, typeName string) (kube.Resource, bool, error) {
	for asked := false; ; asked = true {
		apis, err := r.env.Cluster.APIs(ctx)
		if err != nil {
			return kube.Resource{}, false, err
		}
		if resource, served := apis.Named(typeName); served || asked {
			return resource, served, nil
		}
		r.env.Cluster.ForgetAPIs()
	}
}
