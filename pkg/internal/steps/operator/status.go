package operator

import (
	"context"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Find returns a step for each Subscription in a namespace, or in all for "".
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	subscriptions, err := list(ctx, cluster, object.Subscription, namespace)
	steps := make([]spec.Step, len(subscriptions))
	for i, obj := range subscriptions {
		name := asSubscription(obj).pkg
		steps[i] = spec.Step{Name: name, Operator: &spec.Operator{Package: name, Namespace: obj.GetNamespace()}}
	}
	return steps, err
}

// Status implements engine.Component.
func (o *Operator) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	here, err := readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package)
	if err != nil {
		return nil, err
	}
	csv := here.installed()
	if here.own == nil && csv == nil {
		return &engine.Status{State: report.Absent}, nil
	}
	status := &engine.Status{
		State:    report.Broken,
		Problems: o.problems(here),
		Rows:     table.Query{Objects: slices.Clone(here.csvs)},
	}
	if here.own != nil {
		status.Rows.Objects = append(status.Rows.Objects, here.own.Object)
	}
	if csv == nil {
		return status, nil
	}
	crds, err := ownedCRDs(ctx, env.Cluster, csv)
	status.Version, status.Objects = versionOf(csv), slices.Concat(crds, here.dependenciesOf(csv), []*object.Object{csv})
	if here.own == nil {
		return status, err
	}

	status.Outputs = outputs(entry{Name: csv.GetName(), Version: status.Version}, here.own.channel)
	switch pin := here.own.GetAnnotations()[pinAnnotation]; {
	case pin == "" || (pin == status.Version && here.own.manual):
		status.State = report.Current
	case compareVersions(pin, status.Version) > 0 && here.own.manual:
		status.State = report.Outdated
	default:
		status.State = report.Drifted
		progress.Warn(ctx, "%s is no longer held at %s, where it was pinned", o.spec.Package, pin)
	}
	if next := here.onOffer(); next != "" {
		status.Outputs["available"] = next
		progress.Note(ctx, "a newer version is on offer: %s", next)
	}
	return status, err
}

// onOffer names the CSV that waits for approval, or "".
func (s *site) onOffer() string {
	if plan := s.plan(); s.own.currentCSV == "" || s.hasCSV(s.own.currentCSV) ||
		(!s.needsNewPlan() && isApproved(plan)) {
		return ""
	}
	return s.own.currentCSV
}

// problems returns what the CSV does not show: why there is none, or why OLM has stopped looking after it.
func (o *Operator) problems(here *site) []report.Problem {
	problem := func(ref object.Ref, verdict ready.Verdict) []report.Problem {
		return []report.Problem{
			{Object: ref.String(), Namespace: ref.Namespace, Reason: verdict.Reason, Message: verdict.Message},
		}
	}
	plan := here.plan()
	switch {
	case len(here.groups) != 1:
		return problem(object.NewRef(object.Namespace, "", o.spec.Namespace),
			ready.Verdict{Reason: "OperatorGroups", Message: groupFault(here)})
	case here.own == nil:
		return problem(object.RefOf(here.installed()),
			ready.Verdict{Reason: "NoSubscription", Message: "has no Subscription, so OLM will not upgrade it"})
	case here.hasForgottenCSV():
		return problem(object.RefOf(here.own.Object), ready.Verdict{
			Reason:  "NoCurrentCSV",
			Message: "its status does not name its CSV, so OLM resolves nothing in the namespace; install it again",
		})
	case plan != nil && planCompletes(plan).Reason != "":
		return problem(object.RefOf(plan), planCompletes(plan))
	case here.installed() != nil:
		var problems []report.Problem
		for _, fault := range here.missingDependencies(here.installed()) {
			problems = append(problems,
				problem(object.RefOf(here.installed()), ready.Verdict{Reason: "MissingDependency", Message: fault})...)
		}
		return problems
	case subscriptionFault(here.own).Reason != "":
		return problem(object.RefOf(here.own.Object), subscriptionFault(here.own))
	case plan != nil && !isApproved(plan):
		return problem(
			object.RefOf(plan),
			ready.Verdict{Reason: "RequiresApproval", Message: "the plan for " + here.own.currentCSV + " has not been approved"},
		)
	default:
		return problem(object.RefOf(here.own.Object),
			ready.Verdict{Reason: "NotInstalled", Message: "has no ClusterServiceVersion"})
	}
}
