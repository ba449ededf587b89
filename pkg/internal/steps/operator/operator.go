// Package operator installs an operator through OLM, and holds it at a version if asked to.
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/diagnose"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Operator is the engine.Component for one package in one namespace.
type Operator struct {
	// IsInFile says that it is a step of a file. A file's plan cannot tell whether a pinned neighbour will be in the way.
	IsInFile bool
	// StepsOfFile, if set, returns the operator steps of that file.
	StepsOfFile func(context.Context) []spec.Step

	spec spec.Operator
}

// New returns the component for settings whose defaults are set.
func New(settings spec.Operator) *Operator {
	settings.Version = strings.TrimPrefix(settings.Version, "v")
	if settings.CatalogImage != "" && settings.Catalog == "" {
		// OLM names a Service after the catalog.
		settings.Catalog = settings.Namespace + "/catalog-" + strings.ReplaceAll(settings.Package, ".", "-")
	}
	return &Operator{spec: settings}
}

// Lock implements engine.Locker. It is shared by a namespace's operators, because one InstallPlan can move them all.
func (o *Operator) Lock() *lease.Key {
	return &lease.Key{Namespace: o.spec.Namespace, Name: "operator"}
}

// Load implements engine.Component. All that an operator needs is in the cluster.
func (o *Operator) Load(_ context.Context, env *engine.Env) error {
	o.spec.CatalogImage = env.Mirrors.Image(o.spec.CatalogImage)
	return nil
}

// Render implements engine.Component. Without a catalog to ask, it has to assume the
// usual: the default catalog, CSVs named PACKAGE.vVERSION, and OLM's own group in operators.
func (o *Operator) Render(_ context.Context, env *engine.Env) ([]*object.Object, error) {
	var objects []*object.Object
	if o.spec.CreateNamespace {
		objects = append(objects, env.NewNamespace(o.spec.Namespace))
	}
	if o.spec.CatalogImage != "" {
		objects = append(objects, o.catalogSource(env.Owner))
	}
	if targets := o.spec.TargetNamespaces; len(targets) > 0 {
		objects = append(objects, o.operatorGroup(groupName, targets, env.Owner))
	} else if o.spec.Namespace != "operators" {
		objects = append(objects, o.operatorGroup(groupName, []string{o.spec.Namespace}, env.Owner))
	}
	assumed := offer{
		catalog: cmp.Or(o.spec.Catalog, "olm/operatorhubio-catalog"),
		channel: o.spec.Channel,
		target:  entry{Name: o.spec.Package + ".v" + o.spec.Version},
	}
	return append(objects, o.subscription(o.spec.Package, assumed)), nil
}

// PlanInstall implements engine.Component.
func (o *Operator) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	resource, err := env.Cluster.Resource(ctx, kindOf(object.Subscription))
	hasOLM := err == nil && !resource.Expected
	switch {
	case kube.IsAbsent(err) && env.Mode != engine.PreviewLater:
		return nil, errors.New(
			"the cluster has no OLM; " + settings.Either(ctx, "install it with `kubectl bootstrap olm`", "add an olm step"),
		)
	case err != nil && !kube.IsAbsent(err):
		return nil, err
	}
	namespace, err := env.MissingNamespace(ctx, o.spec.Namespace)
	if err != nil {
		return nil, err
	}
	if namespace != nil && !o.spec.CreateNamespace && env.Mode != engine.PreviewLater {
		return nil, fmt.Errorf("namespace %s does not exist; %s would create it", o.spec.Namespace,
			settings.Enabled(ctx, "createNamespace"))
	}
	var plan *engine.Plan
	if hasOLM {
		plan, err = o.plan(ctx, env)
	} else {
		plan, err = o.estimate(ctx, env, &site{}, true)
	}
	if err == nil && o.spec.CreateNamespace {
		plan.Namespace = namespace
	}
	return plan, err
}

func (o *Operator) plan(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	here, err := readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package)
	if err == nil {
		err = o.refusal(ctx, here, env.Force)
	}
	if err == nil && !o.isCurrent(here) {
		err = o.considerNeighbours(ctx, here, env.Force)
	}
	if err != nil {
		return nil, err
	}
	plan, err := o.planCatalog(ctx, env, here)
	if plan == nil && err == nil {
		plan, err = o.planSubscription(ctx, env, here, false)
	}
	if _, missing := errors.AsType[*notOfferedError](err); missing && env.Mode == engine.PreviewLater {
		progress.Warn(ctx, "unless an earlier step changes that, %v", err)
		return o.estimate(ctx, env, here, false)
	}
	return plan, err
}

// estimate is the preview of an operator whose catalog cannot be asked yet. withCatalog lists its own as new.
func (o *Operator) estimate(ctx context.Context, env *engine.Env, here *site, withCatalog bool) (*engine.Plan, error) {
	plan := &engine.Plan{
		State: report.Absent, Action: report.Installed, IsEstimate: true, Version: o.spec.Version,
		PreviousVersion: here.version(), Elsewhere: o.approvals(here, "", o.pinsOfFile(ctx)),
	}
	if here.own != nil {
		plan.State, plan.Action = report.Outdated, report.Upgraded
		plan.Elsewhere = append([]report.Change{object.RefOf(here.own.Object).Change(report.Configured)}, plan.Elsewhere...)
		return plan, nil
	}
	objects, err := o.Render(ctx, env)
	for _, obj := range objects {
		if kind := object.KindOf(obj); kind == object.Subscription || (kind == object.CatalogSource && withCatalog) ||
			(kind == object.OperatorGroup && len(here.groups) == 0) {
			plan.Changes = append(plan.Changes, apply.Change{After: obj})
		}
	}
	return plan, err
}

// approvals lists, for a preview, the approval of the InstallPlans that lead to a CSV, which is "" if it is not known.
// OLM has not made them yet, so they have no names.
func (o *Operator) approvals(here *site, csv string, pins map[string]string) []report.Change {
	if (o.spec.Version == "" && !here.hasManual() && !o.mustHold(here, pins)) || here.hasCSV(csv) {
		return nil
	}
	change := object.NewRef(object.InstallPlan, o.spec.Namespace, "*").Change(report.Configured)
	change.Diff = " spec:\n-  approved: false\n+  approved: true\n"
	return []report.Change{change}
}

// planCatalog returns nil unless the operator's own catalog has to be written. The rest is planned once that serves.
func (o *Operator) planCatalog(ctx context.Context, env *engine.Env, here *site) (*engine.Plan, error) {
	if o.spec.CatalogImage == "" {
		return nil, nil
	}
	writer := o.writer(env)
	edits, err := writer.Edits(ctx, []*object.Object{o.catalogSource(env.Owner)})
	if err != nil {
		return nil, err
	}
	live := edits[0].Live
	edits[0].Tracked, edits[0].Changed = true, true
	if live != nil && object.String(live, "spec", "image") == o.spec.CatalogImage {
		return nil, nil
	}
	if live != nil && live.GetAnnotations()[engine.CreatedBy] == "" && !env.Force {
		return nil, fmt.Errorf("the catalog %s exists with another image; --force would change it", o.spec.Catalog)
	}
	if err := writer.Preview(ctx, edits); err != nil {
		return nil, err
	}
	plan, err := o.estimate(ctx, env, here, false)
	plan.Changes, plan.Lock = slices.Concat(apply.Changes(edits), plan.Changes), o.Lock()
	plan.Execute = func(ctx context.Context) (report.Outputs, error) {
		if err := writer.Apply(ctx, edits); err != nil {
			return nil, err
		}
		rest, err := o.planSubscription(ctx, env, here, live != nil)
		var outputs report.Outputs
		// A catalog that does not come up is a failure and no refusal. It stays, to be looked into.
		refused := err != nil && ctx.Err() == nil && len(diagnose.ProblemsOf(err)) == 0
		if err == nil {
			outputs, err = rest.Execute(ctx)
			refused = isRefusal(err)
		}
		if refused {
			return nil, o.undo(ctx, env, here, edits, err)
		}
		return outputs, err
	}
	return plan, err
}

func (o *Operator) writer(env *engine.Env) apply.Writer {
	writer := env.Writer()
	writer.NewNamespace = o.spec.Namespace
	return writer
}
