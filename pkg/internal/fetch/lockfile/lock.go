package lockfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
)

// Lock is the Resolver of a run that obeys a lock file. It is safe for concurrent use.
type Lock struct {
	// Dir is the bootstrap file's folder.
	Dir     string
	Entries []Entry
	// Bundle, if set, has the content, and no source is asked. Bundled holds the entries of the lock in it, among which
	// are the mirrors that were compared when it was made.
	Bundle  *bundle.Bundle
	Bundled []Entry
	// OnUse, if set, is told of each content that is handed out, from any goroutine. The entry is From the place that has
	// been asked, which Mask is applied to.
	OnUse func(entry Entry, data []byte)
	Mask  func(string) string
}

const runLock = "run `kubectl bootstrap lock`"

func (l *Lock) get(ctx context.Context, source Source) (content Content, err error) {
	asked := entryOf(source, l.Dir, unmasked)
	candidates, isOwn := candidatesFor(asked, l.Entries)
	// A new place may have the versions of several entries, and only `lock` can tell which of them it is to replace.
	if len(candidates) == 0 || (!isOwn && source.Kind != URL && differ(candidates)) {
		return content, errLacks(asked)
	}
	if l.Bundle != nil {
		return l.fromBundle(ctx, asked, candidates, isOwn)
	}
	entry, content, err := satisfy(ctx, source, asked, candidates, isOwn)
	if err == nil && l.OnUse != nil {
		if !isOwn {
			entry.From = entryOf(source, l.Dir, l.Mask).From
		}
		l.OnUse(entry, content.Data)
	}
	return content, err
}

func errLacks(asked Entry) error { return fmt.Errorf("%s does not have %s; %s", Name, asked, runLock) }

func (l *Lock) fromBundle(ctx context.Context, asked Entry, candidates []Entry, isOwn bool) (Content, error) {
	entry := candidates[0]
	if !isOwn {
		// Without a request, nothing else tells a mirror from another vendor's chart of the same name.
		compared, wasCompared := candidatesFor(asked, l.Bundled)
		if !wasCompared ||
			!slices.ContainsFunc(candidates, func(one Entry) bool { return one.Digest == compared[0].Digest }) {
			return Content{}, fmt.Errorf("the bundle was not made for %s; %s, and make a new one", asked, runLock)
		}
		entry = compared[0]
	}
	if entry.isMasked() && !isKnownToHave(asked, entry) {
		progress.Warn(ctx, "taking %s from the bundle, which cannot tell whether the sensitive part is the same", entry)
	}
	if entry.Missing {
		return Content{}, errMissing(entry)
	}
	data, err := l.Bundle.Read(entry.Digest)
	if errors.Is(err, fs.ErrNotExist) {
		return Content{}, fmt.Errorf("the bundle does not have %s as it is locked (%s); make a new one with "+
			"`kubectl bootstrap bundle create`", entry, entry.Short())
	}
	return Content{Version: entry.Version, Data: data}, err
}

func (l *Lock) notCovered(ctx context.Context, what string) error {
	if l.Bundle != nil {
		return fmt.Errorf(
			"%s would have to be downloaded, since no bundle covers it; keep a copy of it beside the file",
			what,
		)
	}
	warnOfNotCovered(ctx, what)
	return nil
}

func errMissing(entry Entry) error {
	return fmt.Errorf("%s did not exist when it was locked: %w", entry, fetch.StatusError(http.StatusNotFound))
}

// satisfy returns the first of the candidates whose content a source has. asked is the source's own, empty entry.
func satisfy(ctx context.Context, source Source, asked Entry, candidates []Entry, isOwn bool) (Entry, Content, error) {
	present := slices.DeleteFunc(slices.Clone(candidates), func(entry Entry) bool { return entry.Missing })
	if len(present) == 0 && isOwn {
		return candidates[0], Content{}, errMissing(candidates[0])
	} else if len(present) == 0 {
		return Entry{}, Content{}, errLacks(asked)
	}
	// Another place is asked once, since it may have something else of the same name. So is one with another secret in it.
	for _, entry := range present {
		if isKnownToHave(asked, entry) {
			if content, cached := fromCache(entry); cached {
				return entry, content, nil
			}
		}
	}
	var firstErr error
	for _, entry := range present {
		content, err := download(ctx, source, asked, entry, isOwn)
		if isUnreachable(err) && source.Kind != URL && !differ(present) {
			if content, cached := fromCache(entry); cached {
				progress.Warn(ctx, "taking %s for a mirror of %s, although it cannot be asked: %v", asked.From, entry.From, err)
				return entry, content, nil
			}
		}
		if err == nil {
			return entry, content, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return Entry{}, Content{}, firstErr
}

func isUnreachable(err error) bool {
	_, is := errors.AsType[*net.OpError](err)
	return is
}

// isKnownToHave reports whether a place is the very one of an entry, or has been seen to have the entry's content.
func isKnownToHave(asked, entry Entry) bool {
	if compareSources(asked, entry) == 0 {
		return true
	}
	_, seen := cache.Mirrors.Get(asked.From + " " + asked.Name + " " + entry.Digest)
	return seen
}

// remember caches a content, and that a place has it.
func remember(asked Entry, content Content) {
	digest := content.digest()
	cache.Archives.Put(digest, content.Data)
	cache.Mirrors.Put(asked.From + " " + asked.Name + " " + digest)
}

func fromCache(entry Entry) (Content, bool) {
	data, cached := cache.Archives.Get(entry.Digest)
	content := Content{Version: entry.Version, Data: data}
	return content, cached && content.digest() == entry.Digest
}

// download gets a locked version, and refuses other bytes.
func download(ctx context.Context, source Source, asked, entry Entry, isOwn bool) (Content, error) {
	advice := "If that change is meant, run `kubectl bootstrap update`"
	if !isOwn {
		advice = fmt.Sprintf("It was locked from %s. If this is no mirror of that, %s", entry.From, runLock)
	}
	content, err := source.Get(ctx, entry.Version)
	switch {
	case fetch.StatusOf(err) == http.StatusNotFound:
		// Without the status, so that a step does not go on without an optional file that it had.
		return Content{}, fmt.Errorf("%s has %s, which is not there: %s\n%s", Name, asked, err.Error(), advice)
	case err != nil && (isOwn || localonly.IsRefusal(err)):
		return Content{}, err
	case err != nil:
		return Content{}, fmt.Errorf("%w\n%s", err, advice)
	case content.digest() != entry.Digest:
		return Content{}, fmt.Errorf("%s has the digest %s, and %s has %s\n%s", asked, content.digest(), Name, entry.Digest,
			advice)
	}
	remember(asked, content)
	return content, nil
}
