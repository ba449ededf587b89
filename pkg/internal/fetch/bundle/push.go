package bundle

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/errgroup"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// Push copies the images to a registry, and returns the imageMirrors that lead to them. The prefix must pass
// images.CheckPrefix. It first checks the whole bundle, and sends nothing that the registry has.
func (b *Bundle) Push(ctx context.Context, prefix string, registries Registries) (images.Mirrors, error) {
	all, err := destinations(b.images, prefix)
	if err != nil {
		return nil, err
	}
	progress.Note(ctx, "checking %s", b.file.Name())
	if err := b.checkBlobs(ctx); err != nil {
		return nil, err
	}
	p := &pusher{Bundle: b, registries: registries, pushedTo: map[v1.Hash]name.Repository{}}
	if p.remote, err = remote.NewPusher(registries.options()...); err != nil {
		return nil, err
	}
	var total int64
	blobs := make([][]v1.Descriptor, len(all))
	for i, next := range all {
		err := walk(next.image.Manifest, b.readSmall, func(blob v1.Descriptor) error {
			blobs[i], total = append(blobs[i], blob), total+blob.Size
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	p.done = startMeter(ctx, total)
	defer p.done.stop()
	mirrors := images.Mirrors{}
	for i, next := range all {
		progress.Note(ctx, "pushing %s (%d of %d)", next.ref, i+1, len(all))
		if err := p.push(ctx, next, blobs[i]); err != nil {
			return nil, fmt.Errorf("pushing %s: %w", next.ref, explain(ctx, err))
		}
		mirrors[next.mirror.From] = next.mirror.To
	}
	return mirrors, spare(ctx, mirrors, b.leftOut, all)
}

// checkBlobs reads every blob, the sources too: this may be the last chance to notice damage before an apply.
func (b *Bundle) checkBlobs(ctx context.Context) error {
	return parallel.Each(slices.Sorted(maps.Keys(b.sections)), func(file string) error {
		digest, isBlob := digestAt(file)
		if !isBlob || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if _, err := io.Copy(io.Discard, b.open(v1.Descriptor{Digest: digest, Size: b.sections[file].size})); err != nil {
			return fmt.Errorf("the bundle %s cannot be used: %w", b.file.Name(), err)
		}
		return nil
	})
}

type pusher struct {
	*Bundle

	registries Registries
	remote     *remote.Pusher
	done       *meter
	// pushedTo holds a repository that has a blob. The registry can take it from there for another.
	pushedTo map[v1.Hash]name.Repository
}

// push sends the blobs, which are in walk's order.
func (p *pusher) push(ctx context.Context, to destination, blobs []v1.Descriptor) error {
	repository, err := p.registries.repository(to.ref)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, blob := range blobs {
		if !isManifest(blob) {
			group.Go(func() error { return p.upload(groupCtx, repository, blob) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, blob := range blobs {
		if p.pushedTo[blob.Digest] = repository; !isManifest(blob) {
			continue
		}
		var ref name.Reference = repository.Digest(blob.Digest.String())
		if i == len(blobs)-1 && to.ref.Tag != "" {
			ref = repository.Tag(to.ref.Tag)
		}
		if err := p.remote.Push(ctx, ref, stored{bundle: p.Bundle, blob: blob}); err != nil {
			return err
		}
		p.done.part(blob.Size).finish()
	}
	return nil
}

func (p *pusher) upload(ctx context.Context, repository name.Repository, blob v1.Descriptor) error {
	part := p.done.part(blob.Size)
	defer part.finish()
	layer, err := partial.CompressedToLayer(stored{p.Bundle, blob, part})
	if err != nil {
		return err
	}
	if other, has := p.pushedTo[blob.Digest]; has {
		layer = &remote.MountableLayer{Layer: layer, Reference: other.Digest(blob.Digest.String())}
	}
	return p.remote.Upload(ctx, repository, layer)
}

// stored is a layer or a manifest of a bundle, as the library takes one.
type stored struct {
	bundle *Bundle
	blob   v1.Descriptor
	part   *part
}

func (s stored) Digest() (v1.Hash, error)            { return s.blob.Digest, nil }
func (s stored) Size() (int64, error)                { return s.blob.Size, nil }
func (s stored) MediaType() (types.MediaType, error) { return s.blob.MediaType, nil }
func (s stored) RawManifest() ([]byte, error)        { return s.bundle.readSmall(s.blob) }

func (s stored) Compressed() (io.ReadCloser, error) {
	return io.NopCloser(s.part.count(s.bundle.open(s.blob))), nil
}
