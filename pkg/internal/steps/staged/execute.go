package staged

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func (in *installation) store(ctx context.Context, next *Inventory) error {
	return in.Inventory.replaceWith(ctx, in.env.Cluster, in.Key, next)
}

func (in *installation) execute(ctx context.Context) (report.Outputs, error) {
	if !in.writes() {
		// There may be objects that are kept, to tell of.
		return in.Outputs, cmp.Or(in.pruning.Execute(ctx, false), in.await(ctx))
	}
	widened := in.widened()
	if err := in.store(ctx, widened); err != nil {
		return nil, err
	}
	in.hasBegun = true
	if err := in.writer.Apply(ctx, in.edits); err != nil {
		return nil, err
	}
	in.noteLateAdoptions()
	// What is being replaced stays until its replacement works.
	if done := in.doneOnceWritten(); len(in.dropped) > 0 || !reflect.DeepEqual(done, in.wanted.Entries) {
		// Once the new objects are recorded, only this mark tells that the old ones were all that the step had.
		postponed := &Inventory{Entries: in.postponed()}
		for i, entry := range in.dropped {
			in.dropped[i].Unconfirmed = postponed.entry(entry.Ref).Unconfirmed
		}
		widened.Version, widened.Entries = in.Version, slices.Concat(done, in.dropped)
		if err := in.store(ctx, widened); err != nil {
			return nil, err
		}
		if err := in.await(ctx); err != nil {
			return in.Outputs, err
		}
		// During the wait, others may have adopted an object or filled a namespace.
		if err := in.planPruning(ctx); err != nil {
			return in.Outputs, err
		}
		if err := in.pruning.Execute(ctx, in.env.Wait); err != nil {
			return in.Outputs, err
		}
		return in.Outputs, in.store(ctx, in.final())
	}
	if err := in.store(ctx, in.final()); err != nil {
		return nil, err
	}
	return in.Outputs, in.await(ctx)
}

// doneOnceWritten returns the wanted entries, less the digest of each new Job that is waited for.
// So one that failed, and has been deleted since, does not pass for finished.
func (in *installation) doneOnceWritten() []Entry {
	entries := slices.Clone(in.wanted.Entries)
	for i, entry := range entries {
		if in.env.Wait && entry.GroupKind().String() == object.Job && !in.Inventory.hasApplied(entry) {
			entries[i].Digest = ""
		}
	}
	return entries
}

func (in *installation) await(ctx context.Context) error {
	switch {
	case !in.env.Wait:
		return nil
	case in.Await != nil:
		return in.Await(ctx, apply.Results(in.edits))
	default:
		return in.env.Waiter.Ready(ctx, apply.Results(in.edits))
	}
}

// widened returns the inventory for while the objects are being written: the stored entries and the wanted ones, with
// their old digests.
func (in *installation) widened() *Inventory {
	widened := &Inventory{
		Version: in.Inventory.Version,
		Pending: true,
		Entries: slices.Clone(in.Inventory.Entries),
		applied: in.wanted.applied,
	}
	widened.Sensitive = map[string][]string{}
	for _, inventory := range []*Inventory{in.Inventory, in.wanted} {
		for name, fields := range inventory.Sensitive {
			widened.Sensitive[name] = slices.Compact(
				slices.Sorted(slices.Values(slices.Concat(widened.Sensitive[name], fields))),
			)
		}
	}
	for _, entry := range in.wanted.Entries {
		stored := widened.entry(entry.Ref)
		if entry.Digest, entry.Empty = stored.Digest, stored.Empty; widened.Owns(entry.Ref) {
			widened.Entries[widened.index[entry.Ref]] = entry
		} else {
			widened.Entries = append(widened.Entries, entry)
		}
	}
	return widened
}
