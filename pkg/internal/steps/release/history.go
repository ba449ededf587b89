package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// history is a release's past, as far as it bears on the cluster today.
type history struct {
	store helm.Store
	name  string
	// entries may leave out the superseded revisions of a release that is deployed, until the run has written.
	entries []helm.Entry
	// lineage holds the revisions whose objects may be in the cluster, oldest
	// first: the last one that worked, if there is one, and every attempt since.
	lineage []*revision
	// sensitive holds the paths that any of them marks as sensitive.
	sensitive []string
	// lastVersion is the Helm that rendered the latest of them, and version the one that renders the next.
	lastVersion, version helm.Version
	// stamped says that the plugin has made one of the revisions.
	stamped bool
	// origins holds the adopted objects, and postponed those that are still to be pruned.
	origins   map[object.Ref]remove.Origin
	postponed []postponed
	// adoptedHooks names the objects of others that the next revision's hooks are written over.
	adoptedHooks []object.Ref
}

// readHistory reads the lineage, and tells env.Secrets of what is secret in it.
func (r *Release) readHistory(ctx context.Context, env *engine.Env) (h *history, err error) {
	// Before the Lease is held, another run may change or delete a revision between its listing and its reading.
	for range 3 {
		h, err = r.readHistoryOnce(ctx, env)
		changed := err == nil && h.latest() != nil && h.latest().status() != h.last().Status
		if !changed && !errors.Is(err, helm.ErrNotFound) {
			break
		}
		env.Cluster.DisableListCache()
	}
	return h, err
}

func (r *Release) readHistoryOnce(ctx context.Context, env *engine.Env) (*history, error) {
	// Discovery takes two round trips, and so do the revisions.
	discover := sync.OnceValues(func() (*kube.APIs, error) { return env.Cluster.APIs(ctx) })
	go discover() //nolint:errcheck // Whoever needs the APIs gets the error.
	h, err := r.listHistory(ctx, env)
	if err != nil {
		return nil, err
	}
	h.lineage, err = parallel.Map(lineageOf(h.entries), func(at helm.Entry) (*revision, error) {
		release, err := h.store.Read(ctx, at)
		if err != nil {
			return nil, err
		}
		apis, err := discover()
		if err != nil {
			return nil, err
		}
		found := &revision{release: release}
		if made := stampOf(release); made.belongsTo(release) {
			found.stamp, release.Config = made, values.WithIntegers(release.Config, made.Integers)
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
	if err := h.chooseVersion(ctx, helm.Version(r.spec.HelmVersion)); err != nil {
		return nil, err
	}
	h.sensitive, h.origins = slices.Clone(r.byVersion[h.version].given.Sensitive), map[object.Ref]remove.Origin{}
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
		values.Conceal(found.release.Config, h.sensitive, add)
	}
	return h, nil
}

func (r *Release) listHistory(ctx context.Context, env *engine.Env) (*history, error) {
	store, err := helm.NewStore(env.Cluster, r.spec.Namespace)
	if err != nil {
		return nil, err
	}
	h := &history{store: store, name: r.spec.Name}
	// So that a rerun costs the same after any number of upgrades. See stillValid for entries that are out of date.
	if env.Cluster.ListCache() != nil {
		h.entries, err = store.Current(ctx)
		h.entries = slices.DeleteFunc(h.entries, func(at helm.Entry) bool { return at.Release != h.name })
	}
	if err == nil && h.last().Status != helm.StatusDeployed {
		h.entries, err = h.all(ctx)
	}
	return h, err
}

func (h *history) all(ctx context.Context) ([]helm.Entry, error) { return h.store.History(ctx, h.name) }

// last returns the newest entry, whose number is 0 if there is none.
func (h *history) last() helm.Entry {
	if len(h.entries) == 0 {
		return helm.Entry{}
	}
	return h.entries[len(h.entries)-1]
}

// lastOwn returns the number of the newest revision that the plugin has made, or 0.
func (h *history) lastOwn() int {
	number, _ := strconv.Atoi(h.last().Labels[stampKey])
	return number
}

// read returns a revision that may lie outside the lineage, or nil if Helm has pruned it.
func (h *history) read(ctx context.Context, number int) (*helm.Release, error) {
	found, err := h.store.Read(ctx, helm.Entry{Ref: h.store.RefOf(h.name, number), Number: number})
	if errors.Is(err, helm.ErrNotFound) {
		return nil, nil
	}
	return found, err
}

// errNewerRevision means that a program that takes no Lease, such as helm rollback, has made a revision during the run.
var errNewerRevision = errors.New("another program has made a newer revision meanwhile; run this again")

// checkNewest fails with errNewerRevision if a revision has a successor.
func (h *history) checkNewest(ctx context.Context, release *helm.Release) error {
	exists, err := h.store.Has(ctx, h.name, release.Version+1)
	if err != nil {
		return fmt.Errorf("looking for a newer revision: %w", err)
	}
	if exists {
		return errNewerRevision
	}
	return nil
}

func lineageOf(entries []helm.Entry) []helm.Entry {
	first := len(entries)
	for i, at := range slices.Backward(entries) {
		deployedEarlier := slices.ContainsFunc(entries[:i], func(earlier helm.Entry) bool {
			return earlier.Status == helm.StatusDeployed
		})
		removing := entries[len(entries)-1].Status == helm.StatusUninstalling
		if at.Status == helm.StatusUninstalled || (at.Status == helm.StatusSuperseded && removing && !deployedEarlier) {
			break
		}
		first = i
		// A crash can leave the last good revision superseded before its successor is deployed.
		if at.Status == helm.StatusDeployed || (at.Status == helm.StatusSuperseded && !deployedEarlier) ||
			(at.Status == helm.StatusUninstalling && i < len(entries)-1) {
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
		stamps = append(stamps, stampOf(found.release))
	}
	if own := h.lastOwn(); own != 0 && len(h.lineage) > 0 && own < h.lineage[0].release.Version {
		found, err := h.read(ctx, own)
		if err != nil {
			return nil, err
		}
		if found != nil {
			stamps = append(stamps, stampOf(found))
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
	last := (&history{entries: now}).last()
	return last.Ref == h.last().Ref && last.ResourceVersion == h.last().ResourceVersion &&
		!h.last().Status.IsPending(), err
}

// supersede marks every deployed revision as superseded, so that a new one can be the only one.
func (h *history) supersede(ctx context.Context) error {
	for _, at := range h.entries {
		if at.Status != helm.StatusDeployed {
			continue
		}
		found, err := h.store.Read(ctx, at)
		if err == nil {
			err = h.store.SetStatus(ctx, found, helm.StatusSuperseded, "")
		}
		if err != nil && !errors.Is(err, helm.ErrNotFound) {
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
	old := slices.DeleteFunc(entries[:len(entries)-1], func(at helm.Entry) bool {
		return at.Status == helm.StatusDeployed
	})
	return h.store.Delete(ctx, old[:min(surplus, len(old))])
}
