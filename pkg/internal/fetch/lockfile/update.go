package lockfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
)

// Update works out the next entries of a lock from what the steps ask for. It is safe for concurrent use.
type Update struct {
	// Dir is the bootstrap file's folder, and Old its entries so far.
	Dir string
	Old []Entry
	// Mask hides what the lock must not show.
	Mask func(string) string
	// FindsNewest makes it look for each source's newest version too.
	FindsNewest bool
	// IsLastPass must be set for the second try of the steps that have failed. Until then, what may be a mirror waits for
	// the place that it mirrors.
	IsLastPass bool

	// turns lets the sources that may be mirrors of each other be resolved one at a time.
	turns sync.Map
	mutex sync.Mutex
	// resolved holds the results by the source's own, empty entry. Resolutions decides which of them share an entry.
	resolved map[Entry]*Resolution
}

// User is a step in one environment. Moves says that its sources get the newest version that it allows.
type User struct {
	Step, Environment string
	Moves             bool
}

// For returns the Resolver for one step.
func (u *Update) For(user User) Resolver { return updateFor{u, user} }

// Resolutions returns one for each entry of the next lock, in its order. Places that have the same content share one.
func (u *Update) Resolutions() (all []Resolution) {
	// A place that had an entry comes first, so that its mirrors share that one.
	places := slices.SortedFunc(maps.Values(u.resolved), func(a, b *Resolution) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), compareSources(a.New, b.New), cmp.Compare(a.from, b.from))
	})
	var entries []Entry
	for _, place := range places {
		entries = append(entries, place.New)
	}
	entries = append(entries, without(u.Old, entries)...)
	for _, place := range places {
		one := *place
		alike := slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool { return !entry.isAlike(one.New) })
		switch {
		case one.rank == hadEntry || one.New.Kind == URL:
		case differ(alike):
			one.New.From = one.from
		default:
			one.New = alike[0]
		}
		if i := slices.IndexFunc(all, func(other Resolution) bool { return other.New == one.New }); i >= 0 {
			all[i] = all[i].sharedWith(one)
		} else {
			all = append(all, one.sharedWith(one))
		}
	}
	slices.SortFunc(all, func(a, b Resolution) int { return compareSources(a.New, b.New) })
	return all
}

// Unused returns the old entries that no step has asked for.
func (u *Update) Unused() []Entry {
	var next []Entry
	for _, resolution := range u.Resolutions() {
		next = append(next, resolution.New)
	}
	return without(u.Old, next)
}

// without returns the entries that are of other sources than the given ones.
func without(entries, given []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool {
		return slices.ContainsFunc(given, func(other Entry) bool { return compareSources(entry, other) == 0 })
	})
}

type updateFor struct {
	*Update
	User
}

func (updateFor) notCovered(ctx context.Context, what string) error {
	warnOfNotCovered(ctx, what)
	return nil
}

func (u updateFor) get(ctx context.Context, source Source) (_ Content, err error) {
	asked, shown := entryOf(source, u.Dir, unmasked), entryOf(source, u.Dir, u.Mask)
	turn, _ := u.turns.LoadOrStore(Entry{Kind: shown.Kind, Name: shown.Name, Wanted: shown.Wanted}, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()

	u.mutex.Lock()
	found := u.resolved[asked]
	var others []Entry
	for _, other := range u.resolved {
		if other.New.isAlike(shown) {
			others = append(others, other.New)
		}
	}
	u.mutex.Unlock()
	if found == nil {
		slices.SortFunc(others, compareSources)
		if found, err = u.resolve(ctx, source, asked, others); err != nil {
			return Content{}, err
		}
		found.from = shown.From
		if found.New.isMasked() && slices.ContainsFunc(others, func(other Entry) bool {
			return compareSources(other, found.New) == 0 && other != found.New
		}) {
			return Content{}, fmt.Errorf("two sources differ only in a sensitive part of %s, so the lock cannot tell them apart",
				found.New)
		}
	}

	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.resolved == nil {
		u.resolved = map[Entry]*Resolution{}
	}
	u.resolved[asked] = found
	found.Steps, found.Environments = append(found.Steps, u.Step), append(found.Environments, u.Environment)
	if found.New.Missing {
		return Content{}, errMissing(found.New)
	}
	return found.content, nil
}

// resolve keeps or moves a source's entry. others are what the places that it may be a mirror of have resolved to.
func (u updateFor) resolve(ctx context.Context, source Source, asked Entry, others []Entry) (*Resolution, error) {
	old, isOwn := candidatesFor(asked, u.Old)
	switch {
	case isOwn && !u.Moves && old[0].Missing:
		return &Resolution{Old: old[0], New: old[0]}, nil
	case isOwn && !u.Moves:
		_, content, err := satisfy(ctx, source, asked, old, true)
		return &Resolution{Old: old[0], New: old[0], content: content}, err
	case isOwn:
		return u.resolveAnew(ctx, source, old[0], hadEntry)
	case source.Kind == URL:
		return u.resolveAnew(ctx, source, Entry{}, askedAnew)
	case len(old) > 0 && !u.IsLastPass:
		return nil, errors.New("it waits for the place that it may be a mirror of")
	default:
		return u.resolveNewPlace(ctx, source, asked, old, others)
	}
}

// resolveNewPlace is for a place that no entry is from. old holds those that it may be a mirror of.
func (u updateFor) resolveNewPlace(
	ctx context.Context,
	source Source,
	asked Entry,
	old, others []Entry,
) (*Resolution, error) {
	mirrorOf := func(entries []Entry) *Resolution {
		for _, entry := range entries {
			if _, content, err := satisfy(ctx, source, asked, []Entry{entry}, false); err == nil {
				return &Resolution{Old: entry, New: entry, content: content, rank: isMirror}
			}
		}
		return nil
	}
	// An entry that no other place uses is most likely this one's, from before it has moved.
	former := without(old, others)
	if u.Moves {
		former = old
	} else if found := mirrorOf(slices.Concat(former, without(old, former))); found != nil {
		return found, nil
	}
	var was Entry
	if len(former) == 1 {
		was = former[0]
	}
	found, err := u.resolveAnew(ctx, source, was, askedAnew)
	if isUnreachable(err) {
		if found := mirrorOf(others); found != nil {
			found.Old = was
			return found, nil
		}
	}
	if err == nil && len(others) > 0 && differ([]Entry{found.New, others[0]}) {
		progress.Warn(ctx, "%s gets an entry of its own, since its %s is not the same as the %s of %s", found.New,
			found.New.Short(), others[0].Short(), others[0].From)
	}
	return found, err
}

func (u updateFor) resolveAnew(ctx context.Context, source Source, old Entry, rank rank) (*Resolution, error) {
	content, err := source.Get(ctx, "")
	entry := entryOf(source, u.Dir, u.Mask)
	switch shown := strings.Join([]string{source.Name, source.Wanted, content.Version}, " "); {
	case source.Optional && fetch.StatusOf(err) == http.StatusNotFound:
		entry.Missing = true
	case err != nil:
		return nil, err
	case source.Kind != URL && u.Mask(shown) != shown:
		return nil, fmt.Errorf("the name or the version of %s holds a sensitive value, which the lock would show", entry)
	default:
		entry.Version, entry.Digest = content.Version, content.digest()
		remember(entryOf(source, u.Dir, unmasked), content)
	}
	found := &Resolution{Old: old, New: entry, content: content, rank: rank}
	if u.FindsNewest && source.Versions != nil {
		versions, err := source.Versions(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the versions: %w", err)
		}
		found.Newest = newestAfter(entry, versions)
	}
	return found, nil
}
