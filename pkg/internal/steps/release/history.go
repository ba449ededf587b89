package release

import (
	"context"
	"errors"
	"slices"
	"sync"

	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// history is a release's past, as far as it bears on the cluster today.
type history struct {
	store store
	name  string
	// entries may leave out the superseded revisions of a release that is deployed, until the run has written.
	entries []entry
	// lineage holds the revisions whose objects may be in the cluster, oldest
	// first: the last one that worked, if there is one, and every attempt since.
	lineage []*revision
	// sensitive holds the paths that any of them marks as sensitive.
	sensitive []string
	// stamped says that the plugin has made one of the revisions.
	stamped bool
	// origins holds the adopted objects, and postponed those that are still to be pruned.
	origins   map[object.Ref]remove.Origin
	postponed []postponed
}

// readHistory reads the lineage, and tells env.Secrets of what is secret in it.
func (r *Release) readHistory(ctx context.Context, env *engine.Env) (h *history, err error) {
	// Before the Lease is held, another run may change or delete a record between its listing and its reading.
	for range 3 {
		h, err = r.readHistoryOnce(ctx, env)
		changed := err == nil && h.latest() != nil && h.latest().status() != h.last().status
		if !changed && !errors.Is(err, driver.ErrReleaseNotFound) {
			break
		}
		env.Cluster.DisableListCache()
	}
	return h, err
}

func (r *Release) readHistoryOnce(ctx context.Context, env *engine.Env) (*history, error) {
	// Discovery takes two round trips, and so do the records.
	discover := sync.OnceValues(func() (*kube.APIs, error) { return env.Cluster.APIs(ctx) })
	go discover() //nolint:errcheck // Whoever needs the APIs gets the error.
	h, err := r.listHistory(ctx, env)
	if err != nil {
		return nil, err
	}
	h.lineage, err = parallel.Map(lineageOf(h.entries), func(at entry) (*revision, error) {
		found, err := h.store.read(ctx, at)
		if err != nil {
			return nil, err
		}
		apis, err := discover()
		if err != nil {
			return nil, err
		}
		record := found.record
		if made := stampOf(record); made.belongsTo(record) {
			found.stamp, record.Config = made, values.WithIntegers(record.Config, made.Integers)
		}
		return found, found.parse(env, apis, object.ParseStored)
	})
	if err != nil {
		return nil, err
	}
	stamps, err := h.stamps(ctx)
	if err != nil {
		return nil, err
	}
	h.sensitive, h.origins = slices.Clone(r.given.Sensitive), map[object.Ref]remove.Origin{}
	h.stamped = len(stamps) > 0
	for _, made := range stamps {
		h.sensitive, h.postponed = append(h.sensitive, made.Sensitive...), append(h.postponed, made.Postponed...)
		for _, adopted := range made.Adopted {
			h.origins[adopted.Ref] = adopted.Origin
		}
	}
	slices.Sort(h.sensitive)
	h.sensitive = slices.Compact(h.sensitive)
	for _, found := range h.lineage {
		add := env.Secrets.AddValue
		if found.stamp != nil && found.stamp.SensitiveNames {
			add = env.Secrets.Declare
		}
		values.Conceal(found.record.Config, h.sensitive, add)
	}
	return h, nil
}

func (r *Release) listHistory(ctx context.Context, env *engine.Env) (*history, error) {
	records, err := newStore(env.Cluster, r.spec.Namespace)
	if err != nil {
		return nil, err
	}
	h := &history{store: records, name: r.spec.Name}
	// So that a rerun costs the same after any number of upgrades.
	if cache := env.Cluster.ListCache(); cache != nil {
		h.entries, err = records.cached(ctx, cache, h.name)
	}
	if err == nil && h.last().status != helm.StatusDeployed {
		h.entries, err = h.all(ctx)
	}
	return h, err
}

func (h *history) all(ctx context.Context) ([]entry, error) { return h.store.list(ctx, "name="+h.name) }

// last returns the newest entry, whose number is 0 if there is none.
func (h *history) last() entry {
	if len(h.entries) == 0 {
		return entry{}
	}
	return h.entries[len(h.entries)-1]
}

func lineageOf(entries []entry) []entry {
	first := len(entries)
	for i, at := range slices.Backward(entries) {
		deployedEarlier := slices.ContainsFunc(
			entries[:i],
			func(earlier entry) bool { return earlier.status == helm.StatusDeployed },
		)
		removing := entries[len(entries)-1].status == helm.StatusUninstalling
		if at.status == helm.StatusUninstalled || (at.status == helm.StatusSuperseded && removing && !deployedEarlier) {
			break
		}
		first = i
		// A crash can leave the last good revision superseded before its successor is deployed.
		if at.status == helm.StatusDeployed || (at.status == helm.StatusSuperseded && !deployedEarlier) ||
			(at.status == helm.StatusUninstalling && i < len(entries)-1) {
			break
		}
	}
	return entries[first:]
}

// stamps returns those of the lineage. A plain helm upgrade carries the values
// and the objects over without the stamp, so the last one before it counts too.
func (h *history) stamps(ctx context.Context) ([]*stamp, error) {
	var stamps []*stamp
	for _, found := range h.lineage {
		stamps = append(stamps, stampOf(found.record))
	}
	if own := h.last().lastOwn; own != 0 && len(h.lineage) > 0 && own < h.lineage[0].record.Version {
		// Helm may have pruned it since.
		if found, err := h.store.read(ctx, entry{objectName: recordName(h.name, own), number: own}); err == nil {
			stamps = append(stamps, stampOf(found.record))
		} else if !errors.Is(err, driver.ErrReleaseNotFound) {
			return nil, err
		}
	}
	return slices.DeleteFunc(stamps, func(made *stamp) bool { return made == nil }), nil
}

// objects names all that the release may have in the cluster, besides its hooks.
func (h *history) objects(revisions []*revision) []object.Ref {
	refs := refsOf(revisions)
	listed := sets.New(refs...)
	for _, left := range h.postponed {
		if !listed.Has(left.Ref) {
			refs = append(refs, left.Ref)
			listed.Insert(left.Ref)
		}
	}
	return refs
}

// latest returns the newest revision of the lineage, or nil.
func (h *history) latest() *revision {
	if len(h.lineage) == 0 {
		return nil
	}
	return h.lineage[len(h.lineage)-1]
}

// good returns the last revision that worked and has not been uninstalled since, or nil.
func (h *history) good() *revision {
	if h.latest() == nil || h.latest().status() == helm.StatusUninstalling {
		return nil
	}
	if status := h.lineage[0].status(); status == helm.StatusDeployed || status == helm.StatusSuperseded {
		return h.lineage[0]
	}
	return nil
}

// stillValid reports whether no run has written since the history was read.
func (h *history) stillValid(ctx context.Context) (bool, error) {
	now, err := h.all(ctx)
	return (&history{entries: now}).last() == h.last() && !h.last().status.IsPending(), err
}

// supersede marks every deployed revision as superseded, so that a new one can be the only one.
func (h *history) supersede(ctx context.Context) error {
	for _, at := range h.entries {
		if at.status != helm.StatusDeployed {
			continue
		}
		found, err := h.store.read(ctx, at)
		if err == nil {
			err = h.store.mark(ctx, found.record, helm.StatusSuperseded, "")
		}
		if err != nil && !errors.Is(err, driver.ErrReleaseNotFound) {
			return err
		}
	}
	return nil
}

// trim deletes the oldest revisions beyond limit, but never the deployed or the newest one.
func (h *history) trim(ctx context.Context, limit int) error {
	if limit == 0 {
		return nil
	}
	entries, err := h.all(ctx)
	if err != nil || len(entries) <= limit {
		return err
	}
	surplus := len(entries) - limit
	old := slices.DeleteFunc(entries[:len(entries)-1], func(at entry) bool { return at.status == helm.StatusDeployed })
	return h.store.purge(ctx, old[:min(surplus, len(old))])
}
