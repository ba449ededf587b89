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
	// Bundle, if set, has the content, and no source is asked.
	Bundle *bundle.Bundle
	// OnUse, if set, is told of each content that is handed out, from any goroutine.
	OnUse func(digest string, data []byte)
}

const runLock = "run `kubectl bootstrap lock`"

func (l *Lock) get(ctx context.Context, source Source) (content Content, err error) {
	asked := entryOf(source, l.Dir, unmasked)
	candidates, isOwn := candidatesFor(asked, l.Entries)
	// Without a request, only a name and a version can tell that a place is a mirror. A URL has neither.
	if len(candidates) == 0 || (l.Bundle != nil && !isOwn && (source.Kind == URL || len(candidates) > 1)) {
		return content, fmt.Errorf("%s does not have %s; %s", Name, asked, runLock)
	}
	if l.Bundle != nil {
		return l.fromBundle(candidates[0])
	}
	entry, content, err := satisfy(ctx, source, asked, candidates, isOwn)
	if err == nil && l.OnUse != nil {
		l.OnUse(entry.Digest, content.Data)
	}
	return content, err
}

func (l *Lock) fromBundle(entry Entry) (Content, error) {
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
		return Entry{}, Content{}, fmt.Errorf("%s does not have %s; %s", Name, asked, runLock)
	}
	// Another place is asked once, since it may have something else of the same name.
	for _, entry := range present {
		if _, isKnown := cache.Mirrors.Get(asked.From + " " + entry.Digest); isOwn || isKnown {
			if content, cached := fromCache(entry); cached {
				return entry, content, nil
			}
		}
	}
	var firstErr error
	for _, entry := range present {
		content, err := download(ctx, source, asked, entry, isOwn)
		if _, unreachable := errors.AsType[*net.OpError](err); unreachable && source.Kind != URL && len(present) == 1 {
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
	if cache.Archives.Put(entry.Digest, content.Data); !isOwn {
		cache.Mirrors.Put(asked.From + " " + entry.Digest)
	}
	return content, nil
}
