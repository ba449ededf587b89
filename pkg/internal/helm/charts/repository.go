package charts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/repo"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
)

func (f *Finder) fromRepository(ctx context.Context, source Source, repository remote, name string) (*Chart, error) {
	entry, err := f.findEntry(ctx, repository, name, source.Version)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", fetch.Redacted(repository.url), err)
	}
	address, err := repo.ResolveReferenceURL(repository.url, entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("the index gives version %s the invalid URL %s", entry.Version, fetch.Redacted(entry.URLs[0]))
	}
	if isOCI(address) {
		source.Version, source.Username, source.Password = entry.Version, "", ""
		if repository.passCredentials {
			source.Username, source.Password = repository.Username, repository.Password
		}
		return f.fromRegistry(ctx, source, address)
	}
	return f.download(ctx, source, repository, address, entry.Digest)
}

func (f *Finder) findEntry(ctx context.Context, repository remote, name, version string) (entry, error) {
	idx, err := f.indexes.Get(ctx, repository, func() (*index, error) {
		address, err := repo.ResolveReferenceURL(repository.url, "index.yaml")
		if err != nil {
			return nil, fetch.ErrInvalidURL
		}
		text, err := f.get(ctx, repository, fetch.Request{URL: address, Kind: fetch.Index, Revalidate: true})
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
	chosen, err := chooseVersion(ctx, versions, version)
	if err != nil {
		return entry{}, err
	}
	return entries[slices.Index(versions, chosen)], nil
}

func (f *Finder) fromURL(ctx context.Context, source Source, address string) (*Chart, error) {
	return f.download(ctx, source, source.remote(address), address, "")
}

// download checks an archive against the index's digest. Some servers put other text there, such as "Not Supported".
func (f *Finder) download(ctx context.Context, source Source, from remote, address, digest string) (*Chart, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, fetch.ErrInvalidURL
	}
	request := fetch.Request{URL: address, Kind: fetch.Archive, Revalidate: true}
	if sum, err := hex.DecodeString(strings.TrimPrefix(digest, "sha256:")); err == nil && len(sum) == sha256.Size {
		request.Digest, request.Revalidate = fmt.Sprintf("sha256:%x", sum), false
	}
	archive, err := f.get(ctx, from, request)
	if err != nil {
		return nil, err
	}
	return fromArchive(source, path.Base(parsed.Path), archive, func() ([]byte, error) {
		provenance := *parsed
		provenance.Path, provenance.RawPath = parsed.Path+".prov", parsed.EscapedPath()+".prov"
		return f.get(ctx, from, fetch.Request{URL: provenance.String(), Kind: fetch.Archive})
	})
}
