package workflow

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Relock says how the sources of a file are resolved again.
type Relock struct {
	// Moves gives sources the newest version that they allow: those of Steps, or of all steps if that is empty.
	// Otherwise only what the lock lacks is resolved.
	Moves bool
	Steps []string
	// OnlyLooks leaves the lock file as it is, and finds each source's newest version too.
	OnlyLooks bool
}

// Relocked is what has become of a file's sources.
type Relocked struct {
	Sources []lockfile.Resolution
	// Removed holds the entries that no step asks for any more.
	Removed []lockfile.Entry
	// Path is the lock file's, and Changed says that it has been written.
	Path    string
	Changed bool
}

// Relock resolves the sources of a file in every environment, or in the one that the options name, and writes the
// lock. If any fails it writes nothing, and still returns the others.
func (s *Session) Relock(ctx context.Context, file *spec.Bootstrap, options Options, how Relock) (Relocked, error) {
	old, err := lockfile.Read(file.Dir)
	if err != nil {
		return Relocked{}, err
	}
	users, err := s.sourceUsers(ctx, file, options)
	if err != nil {
		return Relocked{}, err
	}
	moving, others, err := how.split(users)
	if err != nil {
		return Relocked{}, err
	}
	update := &lockfile.Update{
		Dir: file.Dir, Old: old.EntriesOf(nameInLock(file)), Mask: s.Runner.Secrets.Declared, FindsNewest: how.OnlyLooks,
	}
	found := &findings{}
	resolve := func(users []sourceUser, moves bool) []error {
		update.IsLastPass = false
		return s.downloadTwice(ctx, users, func(user sourceUser) lockfile.Resolver {
			return update.For(lockfile.User{Step: user.Name, Environment: user.w.Environment, Moves: moves})
		}, found, func() { update.IsLastPass = true })
	}
	// Those that move come first, so that a step which shares a source with one of them moves along.
	errs := resolve(moving, true)
	errs = append(errs, resolve(others, false)...)

	result := Relocked{Sources: update.Resolutions(), Path: filepath.Join(file.Dir, lockfile.Name)}
	if err := concludeDownloads(ctx, slices.Concat(moving, others), errs, found); err != nil || how.OnlyLooks {
		return result, err
	}
	var entries []lockfile.Entry
	// What was not looked at may still need its entries.
	if options.Environment != "" || len(how.Steps) > 0 || errors.Join(errs...) != nil {
		entries = update.Unused()
	} else {
		result.Removed = update.Unused()
	}
	for _, source := range result.Sources {
		entries = append(entries, source.New)
	}
	result.Changed, err = lockfile.Store(file.Dir, nameInLock(file), entries)
	return result, err
}

// split tells the steps whose sources move from the others. A name may be of a step that only some environments have.
func (r Relock) split(users []sourceUser) (moving, others []sourceUser, err error) {
	known := sets.New[string]()
	for _, user := range users {
		moves := r.Moves && len(r.Steps) == 0
		for _, name := range r.Steps {
			named, _ := user.w.loaded.Named(name)
			if slices.Contains(named, user.Name) {
				moves, known = true, known.Insert(name)
			}
		}
		if known.Insert(user.Name); moves {
			moving = append(moving, user)
		} else {
			others = append(others, user)
		}
	}
	for _, name := range r.Steps {
		if !known.Has(name) {
			err = errors.Join(err, fmt.Errorf("the file has no step %q%s", name, suggest.Hint(name, sets.List(known))))
		}
	}
	return moving, others, err
}
