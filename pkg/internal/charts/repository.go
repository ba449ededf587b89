package charts

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/repo"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/cache"
)

// archives holds chart archives by their digest.
const archives cache.Bucket = "charts"

func (f *Finder) fromRepository(ctx context.Context, source Source, repository remote, name string) (*Chart, error) {
	entry, err := f.findEntry(ctx, repository, name, source.Version)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", withoutSecrets(repository.url), err)
	}
	address, err := repo.ResolveReferenceURL(repository.url, entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("the index gives version %s the invalid URL %s", entry.Version, withoutSecrets(entry.URLs[0]))
	}
	if isOCI(address) {
		source.Version, source.Username, source.Password = entry.Version, "", ""
		if repository.passCredentials {
			source.Username, source.Password = repository.username, repository.password
		}
		return f.fromRegistry(ctx, source, address)
	}
	return f.download(ctx, source, repository, address, entry.Digest)
}

func (f *Finder) findEntry(ctx context.Context, repository remote, name, version string) (entry, error) {
	idx, err := f.indexes.Get(ctx, repository, func() (*index, error) {
		address, err := repo.ResolveReferenceURL(repository.url, "index.yaml")
		if err != nil {
			return nil, errInvalidURL
		}
		text, err := f.get(ctx, repository, request{url: address, compress: true, revalidate: true})
		if err != nil {
			return nil, err
		}
		return newIndex(text), nil
	})
	if err != nil {
		return entry{}, err
	}
	entries, err := idx.entries(name)
	if err != nil {
		return entry{}, err
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return len(e.URLs) == 0 })
	versions := make([]string, len(entries))
	for i, e := range entries {
		versions[i] = e.Version
	}
	chosen, err := chooseVersion(versions, version)
	if err != nil {
		return entry{}, err
	}
	return entries[slices.Index(versions, chosen)], nil
}

func (f *Finder) fromURL(ctx context.Context, source Source, address string) (*Chart, error) {
	return f.download(ctx, source, source.remote(address), address, "")
}

// download takes the archive from the cache if its digest is known. Like Helm,
// it accepts an archive that differs from the index's digest: many indexes are
// wrong, and only a provenance file proves anything.
func (f *Finder) download(ctx context.Context, source Source, from remote, address, digest string) (*Chart, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errInvalidURL
	}
	archive, err := cachedArchive("sha256:"+strings.TrimPrefix(digest, "sha256:"), func() ([]byte, error) {
		return f.get(ctx, from, request{url: address, revalidate: digest == ""})
	})
	if err != nil {
		return nil, err
	}
	return fromArchive(source, path.Base(parsed.Path), archive, func() ([]byte, error) {
		provenance := *parsed
		provenance.Path, provenance.RawPath = parsed.Path+".prov", parsed.EscapedPath()+".prov"
		return f.get(ctx, from, request{url: provenance.String()})
	})
}

func cachedArchive(digest string, fetch func() ([]byte, error)) ([]byte, error) {
	if archive, ok := archives.Get(digest); ok {
		return archive, nil
	}
	archive, err := fetch()
	if err == nil && digestOf(archive) == digest {
		archives.Put(digest, archive)
	}
	return archive, err
}
