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
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// fromRepository finds a chart in the repository at an address. reach is not called if the lock needs no request.
func (f *Finder) fromRepository(
	ctx context.Context,
	source Source,
	name, address string,
	reach func() (remote, error),
) (*Chart, error) {
	var repository remote
	from := indexed(name, source.Version, func(ctx context.Context) (_ *index, where string, err error) {
		if repository, err = reach(); err != nil {
			return nil, "", err
		}
		found, err := f.indexOf(ctx, repository)
		if where = fetch.Redacted(repository.url); err != nil {
			err = fmt.Errorf("repository %s: %w", where, err)
		}
		return found, where, err
	}, func(ctx context.Context, source Source, entry entry) (archive, error) {
		return f.fromEntry(ctx, source, repository, entry)
	})
	from.From = address
	return f.fromOrigin(ctx, source, from)
}

// indexed returns the origin of a chart that an index lists.
func indexed(
	name, wanted string,
	read func(context.Context) (found *index, where string, err error),
	get func(context.Context, Source, entry) (archive, error),
) origin {
	from := origin{Source: lockfile.Source{Kind: lockfile.Chart, Name: name, Wanted: wanted}}
	from.get = func(ctx context.Context, source Source) (archive, error) {
		found, where, err := read(ctx)
		if err != nil {
			return archive{}, err
		}
		entry, err := found.choose(ctx, name, source.Version)
		if err != nil {
			return archive{}, fmt.Errorf("repository %s: %w", where, err)
		}
		packaged, err := get(ctx, source, entry)
		packaged.version = entry.Version
		return packaged, err
	}
	from.Versions = func(ctx context.Context) (versions []string, err error) {
		found, _, err := read(ctx)
		if err != nil {
			return nil, err
		}
		entries, err := found.entries(name)
		for _, entry := range entries {
			if entry.validate() == nil {
				versions = append(versions, entry.Version)
			}
		}
		return versions, err
	}
	return from
}

func (f *Finder) fromEntry(ctx context.Context, source Source, repository remote, entry entry) (archive, error) {
	address, err := repo.ResolveReferenceURL(repository.url, entry.URLs[0])
	if err != nil {
		return archive{}, fmt.Errorf(
			"the index gives version %s the invalid URL %s",
			entry.Version,
			fetch.Redacted(entry.URLs[0]),
		)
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
		return f.pull(ctx, source, address)
	}
	return f.download(ctx, repository, address, entry.Digest)
}

func (f *Finder) indexOf(ctx context.Context, repository remote) (*index, error) {
	return f.indexes.Get(ctx, repository, func() (*index, error) {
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
	from := indexed(source.Chart, source.Version, func(context.Context) (*index, string, error) {
		text, err := textfile.ReadFileBytes(filepath.Join(folder, "index.yaml"), fetch.Index.Limit())
		return newIndex(text), folder, err
	}, func(ctx context.Context, source Source, entry entry) (archive, error) {
		return f.fromFolderEntry(ctx, source, folder, entry)
	})
	from.Folder = folder
	return f.fromOrigin(ctx, source, from)
}

func (f *Finder) fromFolderEntry(
	ctx context.Context,
	source Source,
	folder string,
	entry entry,
) (_ archive, err error) {
	address := entry.URLs[0]
	if isURL(address) {
		// The folder may be a copy of the server that the index names.
		if !exists(folder, path.Base(address)) || isOCI(address) {
			return f.fromEntry(ctx, source, source.remote(address), entry)
		}
		address = path.Base(address)
	}
	if address, err = url.PathUnescape(address); err != nil {
		return archive{}, fmt.Errorf("the index gives version %s the invalid URL %s", entry.Version, entry.URLs[0])
	}
	file := Source{Dir: folder}.path(filepath.FromSlash(address))
	packaged, err := archiveAt(file)
	if wanted := sha256Of(entry.Digest); err == nil && wanted != "" && wanted != digestOf(packaged.data) {
		err = fmt.Errorf(`%s has the digest %s, and the index says %s: it is damaged, or "helm repo index" must be run again`,
			file, digestOf(packaged.data), wanted)
	}
	return packaged, err
}

// sha256Of returns an index's digest as sha256:HEX, or "". Some servers put other text there, such as "Not Supported".
func sha256Of(digest string) string {
	if sum, err := hex.DecodeString(strings.TrimPrefix(digest, "sha256:")); err == nil && len(sum) == sha256.Size {
		return fmt.Sprintf("sha256:%x", sum)
	}
	return ""
}

func (f *Finder) fromURL(ctx context.Context, source Source, address string) (*Chart, error) {
	from := origin{Source: lockfile.OfURL(address), isFixed: true}
	from.filename, _ = url.PathUnescape(from.Name) // The download refuses an invalid URL.
	from.get = func(ctx context.Context, source Source) (archive, error) {
		return f.download(ctx, source.remote(address), address, "")
	}
	return f.fromOrigin(ctx, source, from)
}

// download checks an archive against the index's digest, if that is one.
func (f *Finder) download(ctx context.Context, from remote, address, digest string) (archive, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return archive{}, fetch.ErrInvalidURL
	}
	request := fetch.Request{URL: address, Kind: fetch.Archive, Digest: sha256Of(digest)}
	request.Revalidate = request.Digest == ""
	data, err := f.get(ctx, from, request)
	return archive{data: data, filename: path.Base(parsed.Path), provenance: func() ([]byte, error) {
		provenance := *parsed
		provenance.Path, provenance.RawPath = parsed.Path+".prov", parsed.EscapedPath()+".prov"
		return f.get(ctx, from, fetch.Request{URL: provenance.String(), Kind: fetch.Archive})
	}}, err
}
