package charts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/repo"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func (f *Finder) fromRepository(ctx context.Context, source Source, repository remote, name string) (*Chart, error) {
	entry, err := f.findEntry(ctx, repository, name, source.Version)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", fetch.Redacted(repository.url), err)
	}
	return entry.resolves(f.fromEntry(ctx, source, repository, entry))
}

// resolves notes on a chart that this entry was chosen for it.
func (e entry) resolves(found *Chart, err error) (*Chart, error) {
	if err == nil {
		found.Resolved = e.Version
	}
	return found, err
}

func (f *Finder) fromEntry(ctx context.Context, source Source, repository remote, entry entry) (*Chart, error) {
	address, err := repo.ResolveReferenceURL(repository.url, entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("the index gives version %s the invalid URL %s", entry.Version, fetch.Redacted(entry.URLs[0]))
	}
	if isOCI(address) {
		source.Version, source.Username, source.Password = entry.Version, "", ""
		scheme := "https"
		if source.PlainHTTP {
			scheme = "http"
		}
		if repository.passCredentials || fetch.SameOrigin(repository.url, scheme+strings.TrimPrefix(address, "oci")) {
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
	return idx.choose(ctx, name, version)
}

// choose returns the entry that Helm would, and says so if it is an invalid one that would have matched.
func (i *index) choose(ctx context.Context, name, version string) (entry, error) {
	entries, err := i.entries(name)
	if err != nil {
		return entry{}, err
	}
	valid, invalid := map[string]entry{}, map[string]error{}
	var versions, all []string
	for _, e := range entries {
		all = append(all, e.Version)
		if err := e.validate(); err != nil {
			invalid[e.Version] = fmt.Errorf("the index's entry for %s is invalid: %w", e.Version, err)
		} else if _, seen := valid[e.Version]; !seen {
			valid[e.Version], versions = e, append(versions, e.Version)
		}
	}
	chosen, err := chooseVersion(ctx, versions, version)
	best, _ := chooseVersion(ctx, all, version)
	if err != nil {
		return entry{}, errors.Join(err, invalid[best])
	}
	if best != chosen && invalid[best] != nil {
		progress.Warn(ctx, "using %s %s, since %v", name, chosen, invalid[best])
	}
	return valid[chosen], nil
}

// fromIndexedFolder finds a chart in a folder that has an index.yaml, as "helm repo index" writes it.
func (f *Finder) fromIndexedFolder(ctx context.Context, source Source, folder string) (*Chart, error) {
	text, err := textfile.ReadFileBytes(filepath.Join(folder, "index.yaml"), fetch.Index.Limit())
	if err != nil {
		return nil, err
	}
	entry, err := newIndex(text).choose(ctx, source.Chart, source.Version)
	if err != nil {
		return nil, fmt.Errorf("repository %s: %w", folder, err)
	}
	return entry.resolves(f.fromFolderEntry(ctx, source, folder, entry))
}

func (f *Finder) fromFolderEntry(ctx context.Context, source Source, folder string, entry entry) (_ *Chart, err error) {
	address := entry.URLs[0]
	if isURL(address) {
		// The folder may be a copy of the server that the index names.
		if !exists(folder, path.Base(address)) || isOCI(address) {
			return f.fromEntry(ctx, source, source.remote(address), entry)
		}
		address = path.Base(address)
	}
	if address, err = url.PathUnescape(address); err != nil {
		return nil, fmt.Errorf("the index gives version %s the invalid URL %s", entry.Version, entry.URLs[0])
	}
	file := Source{Dir: folder}.path(filepath.FromSlash(address))
	archive, err := textfile.ReadFileBytes(file, fetch.Archive.Limit())
	if err != nil {
		return nil, err
	}
	if wanted := sha256Of(entry.Digest); wanted != "" && wanted != digestOf(archive) {
		return nil, fmt.Errorf(
			`%s has the digest %s, and the index says %s: it is damaged, or "helm repo index" must be run again`,
			file,
			digestOf(archive),
			wanted,
		)
	}
	return fromArchive(source, filepath.Base(file), archive, func() ([]byte, error) {
		return textfile.ReadFileBytes(file+".prov", textfile.MaxSize)
	})
}

// sha256Of returns an index's digest as sha256:HEX, or "". Some servers put other text there, such as "Not Supported".
func sha256Of(digest string) string {
	if sum, err := hex.DecodeString(strings.TrimPrefix(digest, "sha256:")); err == nil && len(sum) == sha256.Size {
		return fmt.Sprintf("sha256:%x", sum)
	}
	return ""
}

func (f *Finder) fromURL(ctx context.Context, source Source, address string) (*Chart, error) {
	return f.download(ctx, source, source.remote(address), address, "")
}

// download checks an archive against the index's digest, if that is one.
func (f *Finder) download(ctx context.Context, source Source, from remote, address, digest string) (*Chart, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, fetch.ErrInvalidURL
	}
	request := fetch.Request{URL: address, Kind: fetch.Archive, Digest: sha256Of(digest)}
	request.Revalidate = request.Digest == ""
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
