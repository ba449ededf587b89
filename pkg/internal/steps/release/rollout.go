package release

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// operation is one of Helm's three ways to put a revision in place.
type operation struct {
	name          string
	pending       helm.Status
	before, after helm.HookEvent
}

func installing() operation {
	return operation{"Install", helm.StatusPendingInstall, helm.HookPreInstall, helm.HookPostInstall}
}

func upgrading() operation {
	return operation{"Upgrade", helm.StatusPendingUpgrade, helm.HookPreUpgrade, helm.HookPostUpgrade}
}

func rollingBack() operation {
	return operation{"Rollback", helm.StatusPendingRollback, helm.HookPreRollback, helm.HookPostRollback}
}

// rollout takes the cluster from the objects of some revisions to those of another.
type rollout struct {
	*Release

	env       *engine.Env
	history   *history
	operation operation
	target    *revision
	// replaces holds the revisions whose objects may be in the cluster.
	replaces []*revision
	// spared, if set, names the objects that must stay although the target lacks them.
	spared func(object.Ref) bool

	// undoes holds changes of this run. Their objects get the state in which the run found them, and not the target's.
	undoes map[object.Ref]apply.Change

	// observe sets these.
	edits   []*apply.Edit
	dropped []object.Ref
	pruning *remove.Removal
	// taken holds the edits of objects that are not the release's yet.
	taken []*apply.Edit
}

// observe works out the writes and the deletions. It reads the live objects, unless it can leave that to a preview.
func (o *rollout) observe(ctx context.Context, unread bool) (err error) {
	live := make([]*object.Object, len(o.target.objects))
	if !unread {
		if live, err = o.env.Cluster.Live(ctx, o.target.objects); err != nil {
			return err
		}
	}
	if err := o.checkObjectsForFlux(o.history, o.target.objects, live); err != nil {
		return err
	}
	previewed := o.edits
	o.edits = apply.NewEdits(o.target.objects, live)
	o.env.Secrets.AddSecrets(live...)
	hooks := o.target.hookObjects()
	earlier := inputsOf(o.replaces, hooks)
	for _, edit := range o.edits {
		edit.Unread, edit.Replace = unread, o.spec.ForceUpdate
		previous := earlier[object.RefOf(edit.Desired)]
		differs := func(input *object.Object) bool { return !reflect.DeepEqual(input.Object, edit.Desired.Object) }
		if len(previous) == 0 || slices.ContainsFunc(previous, differs) {
			edit.Changed, edit.Previous = true, previous
		}
	}
	for i, edit := range previewed {
		// Only the server can tell that some objects need no write, and it has, of the same state.
		if edit.Unchanged && live[i] != nil && live[i].GetResourceVersion() == edit.Live.GetResourceVersion() {
			o.edits[i] = edit
		}
	}
	if err := o.useEarlierStates(); err != nil {
		return err
	}
	if !unread && o.operation != rollingBack() {
		if o.taken, err = o.takeOver(ctx, o.env, o.history, o.edits); err != nil {
			return err
		}
	}
	// An object that has become a hook has not left the chart.
	wanted := object.ByRef(slices.Concat(o.target.objects, hooks))
	o.dropped = slices.DeleteFunc(o.history.objects(o.replaces), func(ref object.Ref) bool {
		return wanted[ref] != nil || (o.spared != nil && o.spared(ref))
	})
	guard := o.pruningGuard(o.env, o.history, o.target)
	if o.operation == rollingBack() {
		// It deletes only what this run has made.
		guard.Others, guard.Protected = nil, false
	} else if good := o.history.good(); good != nil {
		guard.Had = object.RefsOf(good.objects)
	}
	if o.pruning, err = o.planDeletion(ctx, guard, o.env, o.history, o.dropped); err != nil {
		return err
	}
	if o.operation != rollingBack() {
		o.stampObjects()
	}
	return nil
}

// stampObjects has the target remember which objects are adopted, and which are still to be pruned.
func (o *rollout) stampObjects() {
	made := o.target.stamp
	made.Postponed = o.history.postponedBy(o.pruning)
	made.Adopted = o.history.adopted(slices.Concat(o.target.objects, o.target.hookObjects()), made.Postponed)
	o.target.seal()
}

func (o *rollout) objectWriter() apply.Writer {
	writer := o.writer(o.env).Among(o.target.objects, o.dropped)
	if writer.Recreation = o.env.Recreation(o.history.stored()); writer.Recreation != nil {
		writer.Recreation.Undoing = o.operation == rollingBack()
		writer.Recreation.MayGoFirst = writer.Recreation.MayGoFirst ||
			slices.ContainsFunc(o.hooksFor(o.target.release, o.operation.before), runsAProgram)
	}
	return writer
}

// inputsOf returns what the revisions said of each object, as a hook or not, oldest first, and then what further does.
// Helm forgets failed revisions, and so leaves their fields behind.
func inputsOf(revisions []*revision, further []*object.Object) map[object.Ref][]*object.Object {
	var all []*object.Object
	for _, found := range revisions {
		all = slices.Concat(all, found.overridden, found.objects, found.hookObjects())
	}
	inputs := map[object.Ref][]*object.Object{}
	for _, obj := range append(all, further...) {
		inputs[object.RefOf(obj)] = append(inputs[object.RefOf(obj)], obj)
	}
	return inputs
}

// refsOf names each object of the revisions once, in order.
func refsOf(revisions []*revision) []object.Ref {
	var refs []object.Ref
	seen := map[object.Ref]bool{}
	for _, found := range revisions {
		for _, ref := range object.RefsOf(found.objects) {
			if !seen[ref] {
				seen[ref], refs = true, append(refs, ref)
			}
		}
	}
	return refs
}

// write stores the target as pending, puts it in place, and stores it as deployed. stale says that the cluster has
// changed since observe.
func (o *rollout) write(ctx context.Context, stale bool) error {
	release := o.target.release
	if err := o.history.store.Create(ctx, release); err != nil {
		return err
	}
	if err := o.runHooks(ctx, o.env, o.history, release, o.operation.before); err != nil {
		return err
	}
	if stale || o.hasHooks(release, o.operation.before) {
		if err := o.history.checkNewest(ctx, release); err != nil {
			return err
		}
		if err := o.observe(ctx, false); err != nil {
			return err
		}
	}
	writer := o.objectWriter()
	if o.operation == rollingBack() && !o.env.AllowDataLoss {
		writer = writer.SparingClaims(ctx, o.edits)
	}
	if err := writer.Apply(ctx, o.edits); err != nil {
		return withValidationHint(ctx, err)
	}
	if err := o.pruning.Execute(ctx, false); err != nil {
		return err
	}
	objects, err := o.restartPods(ctx)
	if err == nil && o.waits(o.env) {
		err = o.env.Waiter.Ready(ctx, o.awaited(objects))
	}
	if err == nil {
		err = o.pruning.WarnOfFinalizers(ctx)
	}
	if err == nil && o.hasHooks(release, o.operation.after) {
		err = o.history.checkNewest(ctx, release)
	}
	if err == nil {
		err = o.runHooks(ctx, o.env, o.history, release, o.operation.after)
	}
	if err == nil {
		err = o.testPending(ctx)
	}
	if err == nil {
		err = o.history.supersede(ctx)
	}
	return err
}

func withValidationHint(ctx context.Context, err error) error {
	if apply.IsUnknownField(err) {
		return fmt.Errorf("%w\nFix the chart or its values, or use %s to have such fields dropped", err,
			settings.Enabled(ctx, "disableOpenAPIValidation"))
	}
	return err
}

// markPending makes the target a pending revision that follows the history.
func (o *rollout) markPending() {
	release := o.target.release
	release.Info.FirstDeployed, release.Info.LastDeployed = helm.Now(), helm.Now()
	if latest := o.history.latest(); latest != nil {
		release.Info.FirstDeployed, release.Labels = latest.release.Info.FirstDeployed, latest.release.Labels
	}
	release.SetStatus(o.operation.pending, o.operation.name+" underway")
	o.target.seal()
}

// deploy leaves the target deployed or failed, and never pending.
func (o *rollout) deploy(ctx context.Context, stale bool, description string) error {
	err := o.write(ctx, stale)
	if err == nil {
		err = o.history.store.SetStatus(ctx, o.target.release, helm.StatusDeployed, description)
	}
	// Only a look after that write is sure to see a rollback that has not seen it. A first revision has nothing to roll
	// back to.
	if err == nil && o.target.release.Version > 1 {
		if err = o.history.checkNewest(ctx, o.target.release); !errors.Is(err, errNewerRevision) {
			return err
		}
	}
	if err != nil && !errors.Is(err, helm.ErrExists) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stoppedWriteTimeout)
		defer cancel()
		// If this fails too, the next run finds the revision pending and does it.
		_ = o.history.store.SetStatus(ctx, o.target.release, helm.StatusFailed,
			o.env.Secrets.String(fmt.Sprintf("%s failed: %v", o.operation.name, err)))
	}
	return err
}

// stoppedWriteTimeout is how long a run that has been stopped still tries to record that.
const stoppedWriteTimeout = 5 * time.Second
