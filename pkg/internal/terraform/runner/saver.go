package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fsnotify/fsnotify"
	clientv1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

// unsavedError carries a state that could not be saved.
type unsavedError struct {
	text []byte
	err  error
}

func (e *unsavedError) Error() string { return "the state could not be saved: " + e.err.Error() }

// saver copies the state file into the cluster whenever Terraform writes it.
type saver struct {
	runner *Runner
	store  *state.Store
	path   string
	// whole is the newest state that was not torn, and saved the newest that is stored.
	whole, saved []byte
	torn         bool
	stop         func()
}

// startSaver calls interrupt if a save can never succeed.
func (r *Runner) startSaver(
	ctx context.Context,
	store *state.Store,
	path string,
	before []byte,
	interrupt func(error),
) (*saver, error) {
	// The cluster's own client retries at its own pace, which would hide the Backoff.
	plain, err := clientv1.NewForConfig(r.Cluster.Config)
	if err != nil {
		return nil, err
	}
	store.UseClient(plain)
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("watching the state file: %w", err)
	}
	if err := watcher.Add(filepath.Dir(path)); err != nil {
		return nil, errors.Join(fmt.Errorf("watching the state file: %w", err), watcher.Close())
	}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	s := &saver{runner: r, store: store, path: path, whole: before, saved: before}
	s.stop = func() {
		cancel()
		<-done
		_ = watcher.Close()
	}
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-watcher.Errors: // events were dropped
			case event := <-watcher.Events:
				if filepath.Base(event.Name) != state.Key {
					continue
				}
			}
			if err := s.save(ctx); isLasting(err) {
				interrupt(err)
			}
		}
	}()
	return s, nil
}

// finish makes the last save, once Terraform has ended.
func (s *saver) finish(ctx context.Context) error {
	s.stop()
	if err := s.save(ctx); err != nil {
		return &unsavedError{text: s.whole, err: err}
	}
	if warning := s.store.SizeWarning(s.whole); warning != "" {
		progress.Warn(ctx, "%s", warning)
	}
	return nil
}

func (s *saver) save(ctx context.Context) error {
	return s.runner.Backoff.retry(ctx, "saving the state", func(ctx context.Context) error {
		s.read()
		if bytes.Equal(s.whole, s.saved) {
			return nil
		}
		if err := s.store.Save(ctx, s.whole); err != nil {
			return err
		}
		s.saved = s.whole
		progress.Note(ctx, "saved the state to %s", s.store)
		return nil
	})
}

// read passes over a file that is empty or torn: Terraform writes by truncating.
func (s *saver) read() {
	text, err := os.ReadFile(s.path)
	if err == nil {
		_, err = state.Parse(text)
	}
	if s.torn = err != nil || state.IsEmpty(text); !s.torn {
		s.whole = text
	}
}
