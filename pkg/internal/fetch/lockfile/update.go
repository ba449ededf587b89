package lockfile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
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
	// resolved holds the results by the source's own, empty entry.
	resolved map[Entry]*Resolution
}

// User is a step in one environment. Moves says that its sources get the newest version that it allows.
type User struct {
	Step, Environment string
	Moves             bool
}

// For returns the Resolver for one step.
func (u *Update) For(user User) Resolver { return updateFor{u, user} }

// Resolutions returns those so far, in the order of the lock file.
func (u *Update) Resolutions() (all []Resolution) {
	for found := range sets.New(slices.Collect(maps.Values(u.resolved))...) {
		one := *found
		one.Steps, one.Environments = sets.List(sets.New(one.Steps...)), sets.List(sets.New(one.Environments...).Delete(""))
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b Resolution) int { return compareSources(a.New, b.New) })
	return all
}

// Unused returns the old entries that no step has asked for.
func (u *Update) Unused() []Entry {
	resolutions := u.Resolutions()
	return slices.DeleteFunc(slices.Clone(u.Old), func(old Entry) bool {
		return slices.ContainsFunc(resolutions, func(one Resolution) bool { return compareSources(one.New, old) == 0 })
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
	asked := entryOf(source, u.Dir, unmasked)
	turn, _ := u.turns.LoadOrStore(Entry{Kind: asked.Kind, Name: asked.Name, Wanted: asked.Wanted}, &sync.Mutex{})
	turn.(*sync.Mutex).Lock()
	defer turn.(*sync.Mutex).Unlock()

	u.mutex.Lock()
	found, others := u.resolved[asked], slices.Collect(maps.Values(u.resolved))
	u.mutex.Unlock()
	if found == nil {
		if found, err = u.resolve(ctx, source, asked, others); err != nil {
			return Content{}, err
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

// resolve keeps a source's entry, shares that of the place which it mirrors, or makes a new one.
func (u updateFor) resolve(ctx context.Context, source Source, asked Entry, others []*Resolution) (*Resolution, error) {
	old, isOwn := candidatesFor(asked, u.Old)
	switch {
	case isOwn && !u.Moves && old[0].Missing:
		return &Resolution{Old: old[0], New: old[0]}, nil
	case isOwn && !u.Moves:
		_, content, err := satisfy(ctx, source, asked, old, true)
		return &Resolution{Old: old[0], New: old[0], content: content}, err
	case isOwn:
		return u.resolveAnew(ctx, source, old[0], others)
	case source.Kind == URL:
		return u.resolveAnew(ctx, source, Entry{}, others)
	case len(old) > 0 && !u.IsLastPass:
		return nil, errors.New("it waits for the place that it may be a mirror of")
	}
	mirrored, unlike := u.findMirrored(ctx, source, asked, old, others)
	if mirrored != nil {
		return mirrored, nil
	}
	var replaced Entry
	if len(old) == 1 && unlike == "" {
		replaced = old[0]
	}
	found, err := u.resolveAnew(ctx, source, replaced, others)
	if err == nil && unlike != "" {
		progress.Warn(ctx, "%s gets an entry of its own, since it lacks the %s", asked, unlike)
	}
	return found, err
}

// findMirrored returns the resolution of another place whose content the source has too. If there is none, unlike
// describes one that is in use, and whose content it lacks.
func (u updateFor) findMirrored(
	ctx context.Context,
	source Source,
	asked Entry,
	old []Entry,
	others []*Resolution,
) (mirrored *Resolution, unlike string) {
	for _, other := range others {
		if candidates, _ := candidatesFor(asked, []Entry{other.New}); len(candidates) > 0 {
			if _, _, err := satisfy(ctx, source, asked, candidates, false); err == nil {
				return other, ""
			}
			unlike = other.New.Short() + " of " + other.New.From
			old = slices.DeleteFunc(old, func(entry Entry) bool { return compareSources(entry, other.New) == 0 })
		}
	}
	if !u.Moves {
		if entry, content, err := satisfy(ctx, source, asked, old, false); err == nil {
			return &Resolution{Old: entry, New: entry, content: content}, ""
		}
	}
	return nil, unlike
}

func (u updateFor) resolveAnew(
	ctx context.Context,
	source Source,
	old Entry,
	others []*Resolution,
) (*Resolution, error) {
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
		cache.Archives.Put(entry.Digest, content.Data)
	}
	for _, other := range others {
		if compareSources(other.New, entry) == 0 && other.New != entry {
			return nil, fmt.Errorf(
				"two sources differ only in a sensitive part of %s, so the lock cannot tell them apart",
				entry,
			)
		}
	}
	found := &Resolution{Old: old, New: entry, content: content}
	if u.FindsNewest && source.Versions != nil {
		versions, err := source.Versions(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the versions: %w", err)
		}
		found.Newest = newestAfter(entry, versions)
	}
	return found, nil
}
