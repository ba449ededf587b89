package operator

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// planSubscription plans all but the catalog. catalogChanged says that this has just been given another image.
func (o *Operator) planSubscription(
	ctx context.Context,
	env *engine.Env,
	here *site,
	catalogChanged bool,
) (*engine.Plan, error) {
	if o.isCurrent(here) {
		return o.planWaiting(ctx, env, here), nil
	}
	found, err := lookup{
		query:     o.query(here),
		waiter:    env.Waiter,
		namespace: o.spec.Namespace,
		changed:   catalogChanged,
	}.find(ctx)
	if err != nil {
		return nil, err
	}
	edits, obsolete, err := o.edits(ctx, env, here, found)
	if err != nil {
		return nil, err
	}
	removal, err := env.Guard().Plan(ctx, obsolete)
	if err != nil {
		return nil, err
	}

	sub := edits[len(edits)-1]
	follow := follower{
		Operator: o, env: env, offer: found, subscription: object.RefOf(sub.Desired), pins: o.pinsOfFile(ctx),
	}
	follow.isHeld = !sub.Unchanged && o.mustHold(here, follow.pins)
	if len(obsolete) == 0 {
		follow.installed = here.installed()
		follow.offer = found.notBelow(ctx, follow.installed)
	}
	target := follow.offer.target
	plan := &engine.Plan{
		Changes:         append(removal.Changes(), apply.Changes(edits)...),
		Outputs:         outputs(target, found.channel),
		Elsewhere:       slices.Concat(here.neighbourCorrections(target.Name), o.approvals(here, target.Name, follow.pins)),
		Version:         target.Version,
		PreviousVersion: here.version(),
		Basis:           map[string]any{"version in the catalog": found.target.Name},
		Lock:            o.Lock(),
		Execute: func(ctx context.Context) (report.Outputs, error) {
			if err := removal.Execute(ctx, true); err != nil {
				return nil, err
			}
			reached, err := follow.subscribe(ctx, here, edits)
			if isRefusal(err) && len(obsolete) == 0 {
				return nil, o.undo(ctx, env, here, edits, err)
			}
			return reached, err
		},
	}
	if sub.Unchanged {
		plan.Elsewhere = append(here.statusCorrections(), plan.Elsewhere...)
	}
	plan.State, plan.Action = state(here, follow.offer, sub.Unchanged)
	return plan, nil
}

// subscribe makes the edits, of which the Subscription's is the last, and follows OLM as far as it has to.
func (f follower) subscribe(ctx context.Context, before *site, edits []*apply.Edit) (report.Outputs, error) {
	if f.isHeld {
		_ = unstructured.SetNestedField(edits[len(edits)-1].Desired.Object, manual, "spec", "installPlanApproval")
	}
	if err := f.writer(f.env).Apply(ctx, edits); err != nil {
		return nil, err
	}
	needsApproval := f.spec.Version != "" || f.isHeld || before.hasManual()
	if !f.env.Wait && !needsApproval && len(before.statusCorrections())+len(before.forgetfulNeighbours()) == 0 {
		return outputs(f.offer.target, f.offer.channel), nil
	}
	return f.run(ctx)
}

func state(here *site, found offer, subscribed bool) (report.State, report.Action) {
	switch installed := here.installed(); {
	case here.own == nil && installed == nil:
		return report.Absent, report.Installed
	case here.own == nil || installed == nil || (subscribed && here.hasForgottenCSV()):
		return report.Broken, report.Repaired
	case subscribed && len(here.groups) == 0 && installed.GetName() == found.target.Name:
		return report.Drifted, report.Repaired
	default:
		return report.Outdated, report.Upgraded
	}
}

// query leaves an existing Subscription its catalog and channel, unless others were asked for.
func (o *Operator) query(here *site) query {
	wanted := query{pkg: o.spec.Package, catalog: o.spec.Catalog, channel: o.spec.Channel, version: o.spec.Version}
	if here.own != nil {
		wanted.catalog, wanted.channel = cmp.Or(wanted.catalog, here.own.catalog), cmp.Or(wanted.channel, here.own.channel)
	}
	return wanted
}

// edits returns the previewed writes, the Subscription's last, and what has to be deleted before them.
func (o *Operator) edits(
	ctx context.Context,
	env *engine.Env,
	here *site,
	found offer,
) (edits []*apply.Edit, obsolete []*object.Object, err error) {
	group, err := o.neededGroup(ctx, here, found.modes, env.Owner)
	if err != nil {
		return nil, nil, err
	}
	if group != nil {
		edits = append(edits,
			&apply.Edit{Desired: group, Live: object.ByRef(here.groups)[object.RefOf(group)], Tracked: true, Changed: true})
	}
	sub := &apply.Edit{Desired: o.subscription(o.spec.Package, found), Tracked: true, Changed: true}
	if here.own != nil {
		sub.Desired, sub.Live = o.subscription(here.own.GetName(), found), here.own.Object
	} else if err := here.checkNameIsFree(o.spec.Package); err != nil {
		return nil, nil, err
	}
	edits = append(edits, sub)
	if err := o.writer(env).Preview(ctx, edits); err != nil {
		return nil, nil, err
	}

	switch {
	case here.own == nil:
		obsolete = here.csvs
	case here.isStuck(!sub.Unchanged):
		obsolete = []*object.Object{sub.Live}
		// Others' settings, such as spec.config, carry over.
		merged, _ := sub.Result.Object["spec"].(map[string]any)
		sub.Desired.Object["spec"] = maps.Clone(merged)
		sub.Live, sub.Result, sub.Unchanged = nil, sub.Desired, false
	}
	return edits, obsolete, nil
}

func (o *Operator) planWaiting(ctx context.Context, env *engine.Env, here *site) *engine.Plan {
	csv := here.installed()
	installed := entry{Name: csv.GetName(), Version: versionOf(csv)}
	follow := follower{
		Operator:     o,
		env:          env,
		offer:        offer{channel: here.own.channel, target: installed},
		subscription: object.RefOf(here.own.Object),
		installed:    csv,
	}
	return &engine.Plan{
		State:   report.Current,
		Action:  report.Unchanged,
		Ready:   env.Waiter.AllReady(ctx, append(here.dependenciesOf(csv), csv)),
		Outputs: outputs(installed, here.own.channel),
		Version: installed.Version,
		Execute: follow.run,
	}
}

func outputs(csv entry, channel string) report.Outputs {
	return report.Outputs{"csv": csv.Name, "version": csv.Version, "channel": channel}
}

// OutputNames returns those of the step's outputs.
func OutputNames() []string { return slices.Sorted(maps.Keys(outputs(entry{}, ""))) }
