// Package staged installs a component that is a list of objects: it records
// the inventory, writes the objects (namespaces and CRDs first), waits, and prunes.
package staged

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Set is the objects that a component should consist of.
type Set struct {
	Key Key
	// Inventory is the stored one, from ReadInventory.
	Inventory *Inventory
	// Objects have their namespaces set.
	Objects []*object.Object
	Version string
	Outputs report.Outputs
	// Namespace, if set, is created first and is none of the Objects. See engine.Env.MissingNamespace.
	Namespace *object.Object
	// Remember stores the objects, but for Secrets and CRDs, so that Status can find drift without them.
	Remember bool
	// Leftovers, if set, returns the fields of a live object that must go although others wrote them, or nil.
	Leftovers func(live, desired *object.Object) *object.Object
	// Await, if set, takes the place of waiting for the applied objects to be ready.
	Await func(ctx context.Context, applied []*object.Object) error
	// Origin, if set, makes the component tell the objects that it created from those that it adopted.
	// It is called for those that the Inventory lists.
	Origin func(*object.Object) remove.Origin
	// WillBeScaled, if set, reports whether another step has an autoscaler for a workload.
	WillBeScaled func(object.Ref) bool
	// Writer, if set, takes the place of the step's usual one.
	Writer *apply.Writer
	// Leave, if set, reports whether an object that exists must stay as it is. The inventory lists it all the same.
	Leave func(*apply.Edit) (bool, error)
	// Undoable says that putting the objects back as they were puts the component back too.
	Undoable bool
	// KeepAll is remove.Guard.KeepAll.
	KeepAll string
}

// installation is a Set that has been compared with the cluster.
type installation struct {
	Set

	env    *engine.Env
	writer apply.Writer
	edits  []*apply.Edit
	// absent names the objects that did not exist when the plan was made.
	absent sets.Set[object.Ref]
	// wanted lists the Objects, and dropped is what the stored inventory has besides.
	wanted  *Inventory
	dropped []Entry
	pruning *remove.Removal
	// hasBegun says that objects may have been written.
	hasBegun bool
}

// PlanInstall compares a Set with the cluster.
func PlanInstall(ctx context.Context, env *engine.Env, set Set) (*engine.Plan, error) {
	in := &installation{Set: set, env: env, writer: env.Writer(), wanted: &Inventory{Version: set.Version}}
	if set.Writer != nil {
		in.writer = *set.Writer
	}
	if set.Namespace != nil {
		in.writer.NewNamespace = set.Namespace.GetName()
	}
	if err := in.observe(ctx); err != nil {
		return nil, err
	}
	plan := &engine.Plan{
		Changes:         append(apply.Changes(in.edits), in.pruning.Changes()...),
		Kept:            in.pruning.Kept,
		Outputs:         set.Outputs,
		Namespace:       set.Namespace,
		Execute:         in.execute,
		Version:         set.Version,
		PreviousVersion: set.Inventory.Version,
	}
	if set.Undoable {
		plan.Undo = in.undo
	}
	plan.State, plan.Action = in.state(len(plan.Changes) > 0)
	plan.Ready = plan.State == report.Current && env.Waiter.AllReady(ctx, apply.Results(in.edits))
	if in.writes() {
		plan.Lock = set.Key.Lock()
		plan.StillValid = func(ctx context.Context) (bool, error) {
			now, err := ReadInventory(ctx, env.Cluster, set.Key)
			return err == nil && now.resourceVersion == set.Inventory.resourceVersion && !now.Pending, err
		}
	}
	return plan, nil
}

func (in *installation) observe(ctx context.Context) (err error) {
	objects := slices.Clone(in.Objects)
	object.SortForInstall(objects)
	in.env.Secrets.AddSecrets(objects...)
	if in.edits, err = in.writer.Edits(ctx, objects); err != nil {
		return err
	}
	in.absent = sets.New[object.Ref]()
	for _, edit := range in.edits {
		if edit.Live != nil {
			objects = append(objects, edit.Live)
		}
	}
	in.env.Secrets.AddSecrets(objects...)
	for _, edit := range in.edits {
		entry := entryFor(edit.Desired)
		if entry.Empty = apply.EmptyFields(edit.Desired); in.Writer != nil {
			entry.Manager = in.Writer.Manager
		}
		in.wanted.Entries = append(in.wanted.Entries, entry)
		if in.describeInput(edit, entry, in.Inventory.entry(entry.Ref)); edit.Live == nil {
			in.absent.Insert(entry.Ref)
		}
		if kind := object.KindOf(edit.Desired); in.Remember && kind != object.Secret && kind != object.CRD {
			in.wanted.applied = append(in.wanted.applied, edit.Desired)
		}
	}
	if in.Origin != nil {
		if err := in.findOrigins(ctx); err != nil {
			return err
		}
	}
	in.concealOldValues()
	if err := in.dropNeedlessEdits(); err != nil {
		return err
	}
	in.dropped = slices.DeleteFunc(slices.Clone(in.Inventory.Entries), func(entry Entry) bool {
		return in.wanted.Owns(entry.Ref)
	})
	if in.env.Others == nil {
		// Nothing can tell whether the reason to postpone them still holds.
		in.dropped = slices.DeleteFunc(in.dropped, func(entry Entry) bool { return entry.Postponed })
	}
	largest := *in.wanted
	if largest.Entries = slices.Concat(in.wanted.Entries, in.dropped); len(largest.Entries) > len(in.Inventory.Entries) {
		if err := largest.checkSize(in.Key); err != nil {
			return err
		}
	}
	in.writer.WillBeScaled = in.WillBeScaled
	in.writer = in.writer.Among(objects, (&Inventory{Entries: in.dropped}).Refs())
	if in.Origin != nil {
		in.writer.Recreation = in.env.Recreation(in.historyOfWanted())
	}
	if err := in.writer.Preview(ctx, in.edits); err != nil {
		return err
	}
	in.noteReplacements()
	return in.planPruning(ctx)
}

func (in *installation) dropNeedlessEdits() (err error) {
	in.edits = slices.DeleteFunc(in.edits, func(edit *apply.Edit) (needless bool) {
		if edit.Live == nil {
			// A finished Job that has been cleaned up is not run again, unless it has changed.
			return object.RunsOnce(edit.Desired) && in.Inventory.hasApplied(entryFor(edit.Desired))
		}
		if in.Leave != nil && err == nil {
			needless, err = in.Leave(edit)
		}
		return needless
	})
	return err
}

// describeInput tells an edit what is known of its earlier input, from the stored entry if there is one.
func (in *installation) describeInput(edit *apply.Edit, entry, stored Entry) {
	digest := stored.Digest
	edit.Tracked, edit.Reclaims, edit.WasEmpty = true, stored.Origin != "", stored.Empty
	if stored.Origin == "" && entry.Kind == object.Secret {
		// Nothing is known of the earlier input, and a filled-in secret may exist nowhere else.
		edit.WasEmpty = entry.Empty
	}
	if edit.Live == nil {
		edit.Changed = true // Someone else may create it first.
		return
	}
	// A run that did not finish may have written something else than the digest says. Nor does it cover a Secret's data.
	edit.Changed = in.Inventory.Pending || digest != entry.Digest ||
		(entry.Kind == object.Secret && !edit.IsPlainlyUnchanged())
	edit.IsPrevious = func(obj *object.Object) bool { return digest != entry.Digest && digest == entryFor(obj).Digest }
	// The labels that another kind of step gave the namespace when it created it are under the same field manager.
	creator := edit.Live.GetAnnotations()[engine.CreatedBy]
	edit.IgnoreOwned = digest == "" && creator != "" && !strings.HasPrefix(creator, in.Key.Type+"/")
	if in.Leftovers != nil {
		if leftovers := in.Leftovers(edit.Live, edit.Desired); leftovers != nil {
			edit.Previous = []*object.Object{leftovers}
		}
	}
}

func (in *installation) planPruning(ctx context.Context) error {
	stale, err := in.env.Cluster.Existing(ctx, (&Inventory{Entries: in.dropped}).Refs())
	if err != nil {
		return err
	}
	in.Inventory.Conceal(in.env.Secrets, stale...)
	guard := in.env.PruningGuard()
	guard.Stays, guard.History, guard.KeepAll = in.wanted.Refs(), in.Inventory.History(in.Origin), in.KeepAll
	for _, entry := range in.Inventory.Entries {
		if entry.Digest != "" && !entry.Postponed && in.Origin != nil {
			guard.Had = append(guard.Had, entry.Ref)
		}
	}
	in.pruning, err = guard.Plan(ctx, stale)
	return err
}

// postponed returns the entries of the objects that cannot be pruned yet.
func (in *installation) postponed() []Entry {
	entries := make([]Entry, len(in.pruning.Postponed))
	for i, left := range in.pruning.Postponed {
		entries[i] = in.Inventory.entry(left.Ref)
		entries[i].Postponed, entries[i].Unconfirmed = true, left.Unconfirmed
	}
	return entries
}

// final returns the inventory once all is done.
func (in *installation) final() *Inventory {
	final := &Inventory{
		Version:   in.Version,
		Entries:   slices.Clone(in.wanted.Entries),
		Sensitive: maps.Clone(in.wanted.Sensitive),
		applied:   in.wanted.applied,
	}
	for _, entry := range in.postponed() {
		final.Entries = append(final.Entries, entry)
		if name := sensitiveKey(entry.Ref); len(in.Inventory.Sensitive[name]) > 0 {
			final.Sensitive[name] = in.Inventory.Sensitive[name]
		}
	}
	return final
}

// concealOldValues masks what a sensitive value replaces, or has left behind: only the cluster still knows those.
func (in *installation) concealOldValues() {
	in.wanted.Sensitive = map[string][]string{}
	for _, edit := range in.edits {
		name := sensitiveKey(object.RefOf(edit.Desired))
		if fields := in.env.Secrets.Fields(edit.Desired); len(fields) > 0 {
			in.wanted.Sensitive[name] = fields
		}
		in.env.Secrets.AddReplaced(edit.Live, edit.Desired,
			slices.Concat(in.Inventory.Sensitive[name], in.wanted.Sensitive[name]))
	}
}

func (in *installation) state(changes bool) (report.State, report.Action) {
	// Namespaces are shared, so that one is there says nothing.
	present := slices.ContainsFunc(in.edits, func(edit *apply.Edit) bool {
		return edit.Live != nil && object.KindOf(edit.Live) != object.Namespace
	})
	switch {
	case !changes:
		return report.Current, report.Unchanged
	case !present && (!in.Inventory.Exists() || in.Inventory.Pending):
		return report.Absent, report.Installed
	case in.Inventory.Pending:
		return report.Broken, report.Repaired
	case in.recorded() && !slices.ContainsFunc(in.edits, isNewSecret):
		return report.Drifted, report.Repaired
	default:
		return report.Outdated, report.Upgraded
	}
}

// isNewSecret reports whether a Secret's data changes although the plugin was the last to write it.
func isNewSecret(edit *apply.Edit) bool {
	return !edit.Unchanged && edit.Live != nil && object.KindOf(edit.Live) == object.Secret &&
		len(edit.Live.GetManagedFields()) == 1
}

// recorded reports whether the stored inventory is the wanted one.
func (in *installation) recorded() bool {
	// What the first release did not record is no reason to write.
	same := func(stored, wanted Entry) bool {
		return stored.Ref == wanted.Ref && stored.Digest == wanted.Digest && stored.Postponed == wanted.Postponed &&
			(stored.Origin == "" || stored.Origin == wanted.Origin)
	}
	return in.Inventory.Exists() && !in.Inventory.Pending && in.Inventory.Version == in.Version &&
		slices.EqualFunc(in.Inventory.Entries, in.final().Entries, same)
}

func (in *installation) writes() bool {
	return !in.recorded() || slices.ContainsFunc(in.edits, (*apply.Edit).Writes)
}
