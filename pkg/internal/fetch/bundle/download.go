package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
)

const (
	// attempts is how often a layer is asked for if its download breaks off. The library repeats a request that fails.
	attempts = 3
	// silenceLimit ends an attempt on which nothing arrives.
	silenceLimit = 2 * time.Minute
)

var errSilent = errors.New("the registry has sent nothing for two minutes")

// download writes the blobs of the images, each once.
func download(ctx context.Context, w *writer, resolved []*remoteImage) error {
	places, start := make([][]*entry, len(resolved)), w.end
	for i, image := range resolved {
		for _, blob := range image.blobs {
			next, err := w.place(blobPath(blob.Digest), blob)
			if err != nil {
				return fmt.Errorf("%s: %w", image.Name, err)
			}
			if next != nil {
				places[i] = append(places[i], next)
			}
		}
	}
	done := startMeter(ctx, w.end-start)
	defer done.stop()
	for i, image := range resolved {
		progress.Note(ctx, "pulling %s (%d of %d)", image.Name, i+1, len(resolved))
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(transfers)
		for _, next := range places[i] {
			group.Go(func() error { return image.fill(groupCtx, next, done) })
		}
		if err := group.Wait(); err != nil {
			return fmt.Errorf("pulling %s: %w", image.Name, explain(ctx, err))
		}
	}
	return nil
}

func (r *remoteImage) fill(ctx context.Context, place *entry, done *meter) error {
	part := done.part(place.blob.Size)
	defer part.finish()
	if content := r.manifests[place.blob.Digest]; content != nil {
		return place.write(bytes.NewReader(content))
	}
	if place.isWritten() {
		return nil
	}
	for attempt := 1; ; attempt++ {
		hasStarted, err := r.attempt(ctx, place, part)
		_, isOfDisk := errors.AsType[*fs.PathError](err)
		if err == nil || !hasStarted || isOfDisk || attempt == attempts || ctx.Err() != nil {
			return err
		}
		progress.Warn(ctx, "pulling a layer of %s again: %v", r.Name, err)
	}
}

func (r *remoteImage) attempt(ctx context.Context, place *entry, part *part) (hasStarted bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	layer, err := r.puller.Layer(ctx, r.repository.Digest(place.blob.Digest.String()))
	if err != nil {
		return false, err
	}
	body, err := layer.Compressed()
	if err != nil {
		return false, err
	}
	defer func() { _ = body.Close() }()
	silence := time.AfterFunc(silenceLimit, func() { cancel(errSilent) })
	defer silence.Stop()
	return true, place.write(fetch.Resetting(part.count(body), silence, silenceLimit))
}
