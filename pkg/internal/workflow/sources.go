package workflow

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// obeyLock has the session's steps get their sources as the lock beside a file says, or else the one in the bundle.
func (s *Session) obeyLock(file *spec.Bootstrap, options Options) error {
	if s.Runner.Lock != nil {
		return nil
	}
	locked, err := lockfile.Read(file.Dir)
	if err == nil && options.Bundle != "" {
		s.bundle, err = bundle.Open(options.Bundle)
	}
	var bundled *lockfile.File
	if err == nil && s.bundle != nil {
		bundled, err = lockfile.Parse(lockfile.Name+" in "+options.Bundle, s.bundle.Lock())
	}
	if locked = cmp.Or(locked, bundled); locked != nil {
		own := nameInLock(file)
		s.Runner.Lock = &lockfile.Lock{
			Dir: file.Dir, Entries: locked.EntriesOf(own), Bundle: s.bundle, Bundled: bundled.EntriesOf(own),
		}
	}
	return err
}

// nameInLock returns the name of a file in its folder. One that has none, as on stdin, goes by that of the folder.
func nameInLock(file *spec.Bootstrap) string {
	name := filepath.Base(yamlfile.OriginOf(file).FileName())
	if _, err := os.Lstat(filepath.Join(file.Dir, name)); err != nil {
		return "."
	}
	return name
}

// checkSources gets those of a step that cannot be loaded before others have run, as far as they are known.
func (w *Workflow) checkSources(ctx context.Context, s *step) error {
	_, err := w.download(progress.Muted(ctx), s, w.runner.Silent())
	return err
}

// download gets a step's sources. It needs only the variables that name them, and returns the fields that need outputs.
func (w *Workflow) download(ctx context.Context, s *step, runner *engine.Runner) (unknown []string, err error) {
	if !s.kind.HasSources() {
		return nil, nil
	}
	access := w.strict()
	access.Only = s.kind.NamesSource
	resolved, err := w.resolveWhole(ctx, s, access)
	if err != nil {
		return nil, err
	}
	// A chart that another step has found would not get as far as the lock, which needs to know who uses it.
	factory := w.factory.ForAnotherRun()
	factory.Charts = factory.Charts.WithoutCharts()
	resolved.Component = factory.Build(resolved.Spec).Component
	return runner.Download(ctx, resolved)
}

// LockedSources returns, for a bundle, the text of a file's lock and the content of the sources that the steps use, by
// digest. Those are the steps of the environment that the options name, or else of all.
func (s *Session) LockedSources(
	ctx context.Context,
	file *spec.Bootstrap,
	options Options,
) (lock []byte, contents map[string][]byte, err error) {
	locked, err := lockfile.Read(file.Dir)
	if locked == nil {
		return nil, nil, cmp.Or(err, fmt.Errorf("there is no %s; run `kubectl bootstrap lock` first", lockfile.Name))
	}
	users, err := s.sourceUsers(ctx, file, options)
	if err != nil {
		return nil, nil, err
	}
	var mutex sync.Mutex
	own, contents := nameInLock(file), map[string][]byte{}
	obeyed := &lockfile.Lock{Dir: file.Dir, Entries: locked.EntriesOf(own), Mask: s.Runner.Secrets.Declared}
	// The bundle's lock also has an entry for each mirror, since those cannot be compared where it is used.
	entries := slices.Clone(obeyed.Entries)
	obeyed.OnUse = func(entry lockfile.Entry, data []byte) {
		mutex.Lock()
		defer mutex.Unlock()
		entries, contents[entry.Digest] = append(entries, entry), data
	}
	found := &findings{}
	errs := s.downloadTwice(ctx, users, func(sourceUser) lockfile.Resolver { return obeyed }, found, func() {})
	lock = (&lockfile.File{Files: map[string][]lockfile.Entry{own: entries}}).Text()
	return lock, contents, concludeDownloads(ctx, users, errs, found)
}
